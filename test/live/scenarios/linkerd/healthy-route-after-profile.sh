# The profile is deleted while the caller is busy. Its proxy stays on it, so the route that would refuse the call does not apply yet.
source "${BASH_SOURCE%/*}/../helpers.sh"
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
