# One of two Lua filters on the destination does not parse.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=nack culprit=EnvoyFilter/sign field='configPatches\[0\]'
fault() {
  filter stamp web "$(lua_patch SIDECAR_INBOUND stamp 'function envoy_on_response(h) h:headers():add("x-served", "1") end')"
  filter sign web "$(lua_patch SIDECAR_INBOUND sign 'function envoy_on_request(h) h:headers():add("x-signature", "s3cr3t")')"
}
symptom() { from=deploy/web rejected Listener && steady; }
