# Failures on another path have tripped the circuit breaker on the only endpoint, so every call fails fast. The pod is Ready.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit='Service/web|Deployment/web' status=503
fault() {
  k annotate service web balancer.linkerd.io/failure-accrual=consecutive \
    balancer.linkerd.io/failure-accrual-consecutive-min-penalty=5m balancer.linkerd.io/failure-accrual-consecutive-max-penalty=10m >/dev/null
  retry gives 200
  keep_calling http://web/status/500
}
symptom() { always 503; }
