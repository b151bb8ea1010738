# The caller has no proxy, and the destination is PERMISSIVE.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
base() { plain_caller; }
fault() { istio PeerAuthentication default "mtls: {mode: PERMISSIVE}"; pushed; }
