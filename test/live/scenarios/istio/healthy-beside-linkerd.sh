# A call between Linkerd's pods, in a cluster where another namespace has Istio and denies everything.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
needs="-n linkerd deploy/linkerd-destination"
base() {
  kubectl label namespace "$ns" istio-injection- >/dev/null
  kubectl annotate namespace "$ns" linkerd.io/inject=enabled >/dev/null
  pair
  namespace "$ns-next"
  ns=$ns-next workload web web
  ns=$ns-next istio AuthorizationPolicy deny-all ""
  ns=$ns-next ready
}
symptom() { proxy_logged deploy/client "Certified identity" && steady; }
