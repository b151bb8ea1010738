# Envoy rejected a route table. It then accepted one for a new port, and istiod forgot the rejection.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=nack culprit=EnvoyFilter/aliases field='configPatches\[0\]' expect_tenant=error
fault() {
  filter aliases client "$(host_patch 'domains: [web]')"
  retry rejected RouteConfiguration
  service later "app: web" "name: http, port: 8099, targetPort: http"
}
symptom() { forgotten && steady; }
# It runs alone, since another scenario's push could bring the rejection back.
undo() { :; }
