# A patch adds a route with a lookahead, which RE2 lacks. The message names no field.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=nack culprit=EnvoyFilter/hide-admin field='configPatches\[0\]'
fault() {
  filter deadline client "$(route_patch 'route: {timeout: 7s}')"
  filter hide-admin client "$(route_patch "name: hide, match: {safe_regex: {regex: '/admin/(?!status).*'}}, direct_response: {status: 404}" INSERT_FIRST)"
}
symptom() { rejected RouteConfiguration && steady; }
