# EnvoyFilters that work on both ends, with secrets in a header, in Lua and in the proxy's environment.
# The script is off the call's way, since a step through Lua is unknown.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
base() { pair "proxy.istio.io/config: '{proxyMetadata: {ISTIO_META_API_TOKEN: s3cr3t, LICENSE_KEY: s3cr3t}}'"; }
fault() {
  filter auth client "$(route_patch 'route: {timeout: 7s}, request_headers_to_add: [{header: {key: x-api-key, value: s3cr3t}}]'), $(cluster_patch 'connect_timeout: 3s')"
  filter sign web "$(lua_patch SIDECAR_OUTBOUND sign 'function envoy_on_request(h) h:headers():add("x-signature", "s3cr3t") end')"
}
symptom() { holds x-api-key && from=deploy/web holds x-signature && steady; }
