# Another workload rejects its config and another Service has a bad route. Neither is on this call's path.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
base() { pair; workload batch batch; }
fault() {
  service batch "app: batch"
  istio VirtualService batch "hosts: [batch], http: [{route: [{destination: {host: batch, subset: v9}}]}]"
  filter stamp batch "$(lua_patch SIDECAR_INBOUND stamp 'function envoy_on_request(h)')"
}
symptom() { from=deploy/batch rejected Listener && url=http://batch/ gives 503 && steady; }
