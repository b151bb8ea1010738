# An empty policy in the root namespace denies every call that no other policy allows.
source "${BASH_SOURCE%/*}/../istiod.sh"
axis=policy culprit=AuthorizationPolicy/default-deny status=403
fault() { root_istio AuthorizationPolicy default-deny ""; }
undo() { remove_from_root authorizationpolicies.security.istio.io default-deny; }
