# An appProtocol that Linkerd does not know makes the port opaque, so the timeout annotation stops applying.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit=Service/web url=http://web/delay/600
fault() {
  k annotate service web timeout.linkerd.io/request=100ms >/dev/null
  retry gives 504
  service web "app: web" "name: http, port: 80, targetPort: http, appProtocol: http1"
}
