# The token is good, and the policy wants a claim that it lacks.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=AuthorizationPolicy/signed-in field=when headers=("Authorization: Bearer $(jwt "$JWT_KEY")") status=403
fault() {
  require_jwt
  istio AuthorizationPolicy signed-in "$ON_WEB, rules: [{when: [{key: 'request.auth.claims[groups]', values: [admins]}]}]"
}
