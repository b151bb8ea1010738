# The pods deny by default, and no Server opens the port.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=policy culprit=Deployment/web status=403
base() { pair "" "config.linkerd.io/default-inbound-policy: deny"; }
