# A patch adds a filter whose config never arrives, so the destination's new listener stays warming.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=EnvoyFilter/auth field='configPatches\[0\]'
fault() {
  filter auth web "{applyTo: HTTP_FILTER, match: {context: SIDECAR_INBOUND,
    listener: {filterChain: {filter: {name: envoy.filters.network.http_connection_manager, subFilter: {name: envoy.filters.http.router}}}}},
    patch: {operation: INSERT_BEFORE, value: {name: auth-config,
      config_discovery: {config_source: {ads: {}, initial_fetch_timeout: 0s}, type_urls: [$TYPE.filters.http.lua.v3.Lua]}}}}"
}
symptom() { from=deploy/web holds warming_state && steady; }
