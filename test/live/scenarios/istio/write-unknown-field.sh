# An update has a misspelt field. The API server's answer quotes the whole live object, with its secret.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=VirtualService/web rule=kube/field-unknown field='http\[0\].timout'
manifest="apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web, namespace: $ns}
spec:
  hosts: [web]
  http:
    - route: [{destination: {host: web}}]
      timout: 5s"
fault() { istio VirtualService web "hosts: [web], http: [{route: [{destination: {host: web}}], headers: {request: {set: {x-api-key: s3cr3t-live}}}}]"; }
symptom() { answers "unknown field"; }
