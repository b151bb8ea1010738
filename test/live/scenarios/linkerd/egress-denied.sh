# An EgressNetwork denies everything outside the cluster, so the caller's own proxy answers 403. The address is reserved for documentation.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=policy culprit=EgressNetwork/outside url=http://192.0.2.1/ status=403
base() { workload client client; }
fault() {
  apply <<<"{apiVersion: policy.linkerd.io/v1alpha1, kind: EgressNetwork, metadata: {name: outside}, spec: {trafficPolicy: Deny}}"
  sleep 2
}
