# The backend allows the original caller's account, but sees the shared gateway's.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=AuthorizationPolicy/callers status=403
through_ingress
fault() {
  expose ingressgateway
  istio AuthorizationPolicy callers "$ON_WEB, rules: [{from: [{source: {principals: [$CLIENT_PRINCIPAL]}}]}]"
}
