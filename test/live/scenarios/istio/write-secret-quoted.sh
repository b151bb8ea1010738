# istiod refuses a header's value, and quotes it.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=VirtualService/web rule=kube/validator-denied expect_tenant=any
manifest="apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web, namespace: $ns}
spec:
  hosts: [web]
  http:
    - route: [{destination: {host: web}}]
      match: [{headers: {authorization: {regex: 'Bearer (s3cr3t-token'}}}]"
symptom() { answers s3cr3t; }
