# Valid objects, under the default revision and under its label.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=
manifest="$(a_rule "trafficPolicy: {loadBalancer: {simple: LEAST_REQUEST}}" "istio.io/rev: default")
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web, namespace: $ns}
spec: {hosts: [web], http: [{route: [{destination: {host: web}}], headers: {request: {set: {x-api-key: s3cr3t}}}}]}"
symptom() { k apply --dry-run=server -f - <<<"$manifest" >/dev/null; }
