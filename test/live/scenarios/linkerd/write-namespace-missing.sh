# The file names a namespace that does not exist.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=Server/web rule=kube/namespace-missing field=metadata.namespace expect_tenant=forbidden expect_developer=forbidden
manifest="apiVersion: policy.linkerd.io/v1beta3
kind: Server
metadata: {name: web, namespace: $ns-2}
spec: {podSelector: {matchLabels: {app: web}}, port: http}"
symptom() { [[ $(ns=$ns-2 dry_run) == *"not found"* ]]; }
