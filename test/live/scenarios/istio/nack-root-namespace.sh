# An EnvoyFilter in the root namespace gives every sidecar Lua that does not parse.
source "${BASH_SOURCE%/*}/../istiod.sh"
axis=nack culprit=EnvoyFilter/request-id field='configPatches\[0\]'
fault() {
  filter stamp web "$(lua_patch SIDECAR_INBOUND stamp 'function envoy_on_response(h) h:headers():add("x-served", "1") end')"
  root_istio EnvoyFilter request-id "configPatches: [$(lua_patch SIDECAR_INBOUND request-id 'function envoy_on_request(h) if true then end')]"
}
symptom() { rejected Listener && from=deploy/web rejected Listener && steady; }
undo() { remove_from_root envoyfilter request-id; }
