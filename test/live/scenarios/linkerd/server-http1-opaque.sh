# The Service marks the port opaque, and the Server, fixed to HTTP/1, closes such connections although it admits everyone.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=policy culprit=Server/web status='502|000'
fault() {
  server web web "proxyProtocol: HTTP/1, accessPolicy: all-unauthenticated"
  k annotate service web config.linkerd.io/opaque-ports=80 >/dev/null
  sleep 2
}
