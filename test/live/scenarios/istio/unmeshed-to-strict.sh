# The destination demands mTLS, and the caller has no proxy.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit='Deployment/client|Pod/client-.*' status=000
base() { plain_caller; }
fault() { retry gives 200; istio PeerAuthentication default "mtls: {mode: STRICT}"; }
