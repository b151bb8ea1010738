# The HTTPRoute's only backend does not exist, so the caller's proxy answers 500.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit=HTTPRoute/web status=500
fault() { route web "$WEB_PARENT" "{backendRefs: [{name: web-v3, port: 80}]}"; }
