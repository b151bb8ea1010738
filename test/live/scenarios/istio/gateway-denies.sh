# A policy on the gateway denies the path before the backend sees it.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=AuthorizationPolicy/no-admin status=403
through_edge
url=http://edge/admin/users
fault() {
  expose
  istio AuthorizationPolicy no-admin "selector: {matchLabels: {app: edge}}, action: DENY, rules: [{to: [{operation: {paths: ['/admin/*']}}]}]" 2>/dev/null
}
