# The AuthorizationPolicy targets a Server that does not exist, so the real one admits nobody.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=policy culprit=AuthorizationPolicy/callers status=403
fault() {
  identities callers client
  allow callers "group: policy.linkerd.io, kind: Server, name: wep" callers
  server web web
}
