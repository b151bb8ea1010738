# An ALLOW policy with no rules denies every call.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=AuthorizationPolicy/web status=403 answered_by=proxy
fault() { istio AuthorizationPolicy web "$ON_WEB"; }
