# The application itself answers 429, behind a rate limit that is not reached.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
url=http://web/status/429 status=429 answered_by=application
fault() { rate_limit 10000; }
symptom() { from=deploy/web holds http_local_rate_limiter && steady; }
