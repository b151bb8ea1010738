# A filter's config comes over ECDS, and its script does not parse.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=nack culprit=EnvoyFilter/discovered field='configPatches\[0\]'
lua() {
  local type=$TYPE.filters.http.lua.v3.Lua
  filter discovered client "{applyTo: EXTENSION_CONFIG, patch: {operation: ADD,
      value: {name: stamp, typed_config: {'@type': $type, default_source_code: {inline_string: '$1'}}}}},
    {applyTo: HTTP_FILTER, match: {context: SIDECAR_OUTBOUND}, patch: {operation: INSERT_FIRST,
      value: {name: stamp, config_discovery: {config_source: {ads: {}}, type_urls: [$type]}}}}"
}
fault() {
  lua 'function envoy_on_request(h) h:headers():add("x-stamp", "s3cr3t") end'
  retry holds x-stamp
  lua 'function envoy_on_request(h)'
}
symptom() { rejected TypedExtensionConfig && steady; }
