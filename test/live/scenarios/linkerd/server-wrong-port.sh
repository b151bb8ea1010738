# The Server names the Service's port, not the container's, so the call falls to the pods' default: deny.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=policy culprit=Server/web status=403
base() { pair "" "config.linkerd.io/default-inbound-policy: deny"; }
fault() {
  port_server web 80
  identities callers client
  allow callers "$WEB_SERVER" callers
  sleep 2
}
