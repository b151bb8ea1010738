# An opaque port whose Server admits this caller.
source "${BASH_SOURCE%/*}/../helpers.sh"
url=tcp://db:7000 status=open
fault() {
  service db "app: web" "name: tcp, port: 7000"
  k annotate service db config.linkerd.io/opaque-ports=7000 >/dev/null
  port_server web tcp "proxyProtocol: opaque"
  retry gives reset
  identities callers client
  allow callers "$WEB_SERVER" callers
}
