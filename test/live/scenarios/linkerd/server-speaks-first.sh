# The server greets first on a port that is not opaque, so each connection waits 10 s for protocol detection to give up.
# A caller that speaks first, as the lab's does, gets through at once.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit='Service/db|Deployment/web' url=tcp://db:7001 status=open seen=timeout
fault() {
  service db "app: web" "name: mysql, port: 7001"
  retry gives open
  in_background "$from" "sleep 25 | nc db 7001 & sleep 0.5"
}
greets_within() { [[ $(in_caller node -e "require('net').connect(7001, 'db').on('data', (data) => { console.log(String(data)); process.exit(); }); setTimeout(process.exit, $1 * 1000)") == hello* ]]; }
symptom() { ! greets_within 3 && greets_within 25; }
