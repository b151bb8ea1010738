# The destination's local rate limit is far below the caller's load.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=EnvoyFilter/rate-limit status=429
fault() { rate_limit 2; keep_calling "$url"; }
