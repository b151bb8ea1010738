# The application itself answers 403, behind a policy that allows the call.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
url=http://web/status/403 status=403 answered_by=application
fault() {
  istio AuthorizationPolicy callers "$ON_WEB, rules: [{from: [{source: {principals: [$CLIENT_PRINCIPAL]}}]}]"
  pushed
  keep_calling "$url"
}
