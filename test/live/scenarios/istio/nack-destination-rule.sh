# The validator admits a hash ring that is larger than Envoy allows.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=nack culprit=DestinationRule/web
fault() {
  filter buffers client "$(cluster_patch 'per_connection_buffer_limit_bytes: 65536')"
  istio DestinationRule web "host: web, exportTo: [.], trafficPolicy: {loadBalancer: {consistentHash: {httpHeaderName: x-user, ringHash: {minimumRingSize: 10000000}}}}"
}
symptom() { rejected Cluster && steady; }
