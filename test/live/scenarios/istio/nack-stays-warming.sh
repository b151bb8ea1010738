# A Maglev table whose size is not prime is refused only once its cluster is warming. The cluster stays there, and istiod gets no NACK.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=nack rule=istio/config-rejected culprit=EnvoyFilter/maglev field='configPatches\[0\].*table_size'
fault() {
  filter buffers client "$(cluster_patch 'per_connection_buffer_limit_bytes: 65536')"
  filter maglev client "$(cluster_patch 'lb_policy: MAGLEV, maglev_lb_config: {table_size: 1000}')"
}
symptom() { [[ $(envoy_admin 'config_dump?resource=dynamic_warming_clusters') == *MAGLEV* ]] && steady; }
