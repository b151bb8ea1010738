# An EnvoyFilter aimed at another Service makes that one fail, and leaves this call alone.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
fault() {
  service retired "app: web"
  filter retire client "$(WEB_FQDN=retired.$ns.svc.cluster.local route_patch 'name: gone, match: {prefix: /}, direct_response: {status: 410}' INSERT_FIRST)"
}
symptom() { url=http://retired/ gives 410 && steady; }
