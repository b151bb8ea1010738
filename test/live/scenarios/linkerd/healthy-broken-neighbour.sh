# The specific route comes before the catch-all, as it should. Everything about Service billing is broken, and none of it bears on this call.
source "${BASH_SOURCE%/*}/../helpers.sh"
url=http://web/flaky
fault() {
  profile "$WEB_FQDN" "routes: [{name: flaky, condition: {pathRegex: /flaky}, isRetryable: true}, {name: all, condition: {pathRegex: /.*}}]"
  service billing "app: biling"
  profile "billing.$ns.svc.cluster.local" "routes: [{name: invoice, condition: {pathRegex: '/invoices/{id}'}, isRetryable: true}],
    retryBudget: {retryRatio: 0.2, minRetriesPerSecond: 10, ttl: 120s}"
  route billing "group: core, kind: Service, name: billing, port: 80" "{backendRefs: [{name: billing-v2, port: 80}]}"
  sleep 2
}
symptom() { always 200 && url=http://billing/ gives '5..'; }
