# The profile is deleted while the caller is busy. Its proxy stays on it, so the route that will refuse the call is only a warning.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit=HTTPRoute/only
# No backend is modelled behind a refused route, so nobody is known to have given the 200.
expect_operator=named expect_status=any
fault() {
  profile "$WEB_FQDN" "routes: [$SLOW_ROUTE]"
  route only "$WEB_PARENT" "{matches: [{path: {type: PathPrefix, value: /only}}]}"
  retry accepted httproutes.gateway.networking.k8s.io/only
  go_idle
  keep_calling http://web/
  k delete serviceprofile "$WEB_FQDN" >/dev/null
  sleep 2
}
symptom() { always 200; }
