# The Service's port is named as TCP, so the VirtualService's HTTP rules do nothing.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=Service/web url=http://web/delay/600
fault() {
  istio VirtualService web "hosts: [web], http: [{timeout: 0.1s, $TO_WEB}]"
  retry gives 504
  k patch service web --type json -p '[{"op": "replace", "path": "/spec/ports/0/name", "value": "tcp-web"}]' >/dev/null
}
