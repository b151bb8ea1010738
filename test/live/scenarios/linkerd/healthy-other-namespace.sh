# The caller lives in another namespace, and the policy names it there.
source "${BASH_SOURCE%/*}/../helpers.sh"
from_ns=$ns-callers url=http://web.$ns/
base() {
  namespace "$from_ns"
  ns=$from_ns workload client client
  workload web web
  service web "app: web"
  ns=$from_ns ready
}
fault() {
  server web web
  retry gives 403
  apply <<<"{apiVersion: policy.linkerd.io/v1alpha1, kind: MeshTLSAuthentication, metadata: {name: callers},
    spec: {identityRefs: [{kind: ServiceAccount, name: client, namespace: $from_ns}]}}"
  allow callers "$WEB_SERVER" callers
}
