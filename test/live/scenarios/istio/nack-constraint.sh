# A DNS refresh rate under a millisecond breaks a field constraint, so the whole CDS response is lost, and a later subset with it.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=nack culprit=EnvoyFilter/fast-dns field='configPatches\[0\]' status=503
base() { versioned; }
fault() {
  filter buffers client "$(cluster_patch 'per_connection_buffer_limit_bytes: 65536')"
  filter fast-dns client "$(cluster_patch 'dns_refresh_rate: 0.0001s')"
  retry rejected Cluster
  istio DestinationRule web "host: web, exportTo: [.], $SUBSET_V1"
  istio VirtualService web "hosts: [web], exportTo: [.], http: [{$TO_V1}]"
}
