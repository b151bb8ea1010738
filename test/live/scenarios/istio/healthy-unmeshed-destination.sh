# The destination has no proxy, so auto mTLS sends plaintext, even in a strict namespace.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
base() { plain_web; }
fault() { istio PeerAuthentication default "mtls: {mode: STRICT}"; pushed; }
