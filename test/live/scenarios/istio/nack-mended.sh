# A rejected patch has been corrected. The logs and counters still show the rejection.
# The script is off the call's way, since a step through Lua is unknown.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
fault() {
  filter stamp client "$(lua_patch SIDECAR_INBOUND stamp 'function envoy_on_request(h)')"
  retry rejected Listener
  filter stamp client "$(lua_patch SIDECAR_INBOUND stamp 'function envoy_on_request(h) h:headers():add("x-mended", "s3cr3t") end')"
}
symptom() { holds x-mended && ! holds error_state && steady; }
