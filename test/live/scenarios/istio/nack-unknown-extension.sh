# A patch inserts a filter that this Envoy has no implementation of.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=nack culprit=EnvoyFilter/waf field='configPatches\[0\]'
fault() {
  filter waf web "$(http_filter_patch SIDECAR_INBOUND acme.waf "'@type': type.googleapis.com/udpa.type.v1.TypedStruct, type_url: type.googleapis.com/acme.waf.v1.Config, value: {mode: block}")"
}
symptom() { from=deploy/web rejected Listener && steady; }
