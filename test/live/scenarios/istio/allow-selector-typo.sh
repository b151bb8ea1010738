# The ALLOW policy for this call misses the pods by its selector, beside one that allows nothing.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=AuthorizationPolicy/callers field=selector status=403
fault() {
  istio AuthorizationPolicy default-deny ""
  istio AuthorizationPolicy callers "selector: {matchLabels: {app: webb}}, rules: [{from: [{source: {principals: [$CLIENT_PRINCIPAL]}}]}]"
}
