# An inbound patch names the Service's port, where the listener has the pod's. Its filter never lands.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=EnvoyFilter/stamp field='listener\.portNumber'
fault() {
  filter stamp web "$(lua_patch SIDECAR_INBOUND stamp 'function envoy_on_response(h) end' | sed 's/listener: {/listener: {portNumber: 80, /')"
  pushed
}
