# A meshed caller brings HTTP to a Server fixed to TLS, which has no route for it.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=policy culprit=Server/web status=404
fault() {
  server web web "proxyProtocol: TLS, accessPolicy: all-unauthenticated"
  sleep 2
}
