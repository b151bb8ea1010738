# Another's validating webhook denies the object, and quotes all of it.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=VirtualService/web rule=kube/webhook-denied says=guard.example.com expect_operator=forbidden expect_tenant=forbidden
manifest="apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web, namespace: $ns}
spec:
  hosts: [web]
  http:
    - route: [{destination: {host: web}}]
      headers: {request: {set: {x-api-key: s3cr3t-key}}}"
fault() { certificate "$GUARD" 365; guard Validating '"no timeout in " + JSON.stringify(object.spec)'; }
symptom() { answers s3cr3t; }
undo() { remove_own; }
