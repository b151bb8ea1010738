# The destination has a local rate limit, far above the caller's load.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
fault() { rate_limit 10000; }
symptom() { from=deploy/web holds http_local_rate_limiter && steady; }
