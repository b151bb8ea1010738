# The exception to strict mTLS names the Service's port. It needs the container's, so the plain caller is still refused.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit=PeerAuthentication/web field=portLevelMtls status=000
base() { plain_caller; }
fault() { retry gives 200; istio PeerAuthentication web "$ON_WEB, mtls: {mode: STRICT}, portLevelMtls: {'80': {mode: PERMISSIVE}}"; }
