# The destination turns mTLS off for this port, and a DestinationRule still forces it.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit='DestinationRule/web|PeerAuthentication/web' status=503
fault() {
  istio PeerAuthentication web "$ON_WEB, mtls: {mode: STRICT}, portLevelMtls: {'8080': {mode: DISABLE}}"
  istio DestinationRule web "host: web, trafficPolicy: {tls: {mode: ISTIO_MUTUAL}}"
}
