# The caller's own proxy has a rate limit on one virtual host.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=EnvoyFilter/throttle status=429 expect_operator=any
fault() {
  local limit="'@type': $TYPE.filters.http.local_ratelimit.v3.LocalRateLimit, stat_prefix: throttle" always="{default_value: {numerator: 100}, runtime_key: limit}"
  filter throttle client "$(http_filter_patch SIDECAR_OUTBOUND envoy.filters.http.local_ratelimit "$limit"),
    $(host_patch "typed_per_filter_config: {envoy.filters.http.local_ratelimit: {$limit,
      token_bucket: {max_tokens: 2, fill_interval: 600s}, filter_enabled: $always, filter_enforced: $always}}")"
}
