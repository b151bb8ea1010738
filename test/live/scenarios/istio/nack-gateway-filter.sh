# The gateway rejects a patch with a malformed access log format, and lives on its old listener.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=nack culprit=EnvoyFilter/access-log field='configPatches\[0\]'
through_edge
fault() {
  expose
  retry gives 200
  filter access-log edge "{applyTo: NETWORK_FILTER, match: {context: GATEWAY, listener: {filterChain: {filter: {name: envoy.filters.network.http_connection_manager}}}},
    patch: {operation: MERGE, value: {typed_config: {'@type': $TYPE.filters.network.http_connection_manager.v3.HttpConnectionManager,
      access_log: [{name: stdout, typed_config: {'@type': $TYPE.access_loggers.stream.v3.StdoutAccessLog, log_format: {text_format_source: {inline_string: '%STATUS_CODE%'}}}}]}}}}"
}
symptom() { from=deploy/edge rejected Listener && steady; }
