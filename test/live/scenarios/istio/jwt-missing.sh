# A policy demands a token, and the call has none: 403, not 401.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=AuthorizationPolicy/signed-in status=403
fault() { require_jwt; }
