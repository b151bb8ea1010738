# A route breaks a CEL rule of its CRD, and a range.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=HTTPRoute/web rule=kube/schema-violated
fields='spec.parentRefs[0].port spec.rules[0].backendRefs[0].port'
manifest="apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, namespace: $ns}
spec: {parentRefs: [{group: core, kind: Service, name: web, port: 80000}], rules: [{backendRefs: [{name: web}]}]}"
symptom() { answers "is invalid"; }
