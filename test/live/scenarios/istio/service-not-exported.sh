# The Service is exported to its own namespace only, so the call passes through in plaintext to a strict pod.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=Service/web from_ns=$ns-front url=http://web.$ns/ status=503
base() { apart; }
fault() {
  istio PeerAuthentication default "mtls: {mode: STRICT}"
  k annotate service web networking.istio.io/exportTo=. >/dev/null
}
