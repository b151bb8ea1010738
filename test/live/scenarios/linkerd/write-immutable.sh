# An update changes a Service's cluster IP, which only a dry run shows.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=Service/web rule=kube/field-immutable field=clusterIP expect_operator=forbidden expect_tenant=forbidden
manifest="apiVersion: v1
kind: Service
metadata: {name: web, namespace: $ns}
spec: {clusterIP: None, selector: {app: web}, ports: [{name: http, port: 80, targetPort: http}]}"
symptom() { answers "may not change once set"; }
