# Envoy rejected web's cluster. It then accepted a push for a new Service, and istiod forgot the rejection.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=nack culprit=EnvoyFilter/upstream-tls field='configPatches\[0\]' expect_tenant=error
fault() {
  filter buffers client "$(cluster_patch 'per_connection_buffer_limit_bytes: 65536')"
  filter upstream-tls client "$(cluster_patch "typed_extension_protocol_options: {acme.options: {'@type': type.googleapis.com/google.protobuf.StringValue, value: fast}}")"
  retry rejected Cluster
  service later "app: web"
}
symptom() { forgotten && steady; }
# It runs alone, since another scenario's push could bring the rejection back.
undo() { :; }
