# The call was denied until the policy was deleted. That 403 is not the application's.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
expect_status=any answered_by=undetermined seen=403
fault() {
  istio AuthorizationPolicy web "$ON_WEB"
  retry gives 403
  k delete authorizationpolicies.security.istio.io web >/dev/null
}
