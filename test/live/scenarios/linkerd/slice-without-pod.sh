# An EndpointSlice lists the pod's address but does not name the pod, so the call arrives in plaintext and is denied.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=policy culprit=Service/manual url=http://manual/ status=403
fault() {
  local ip
  ip=$(k get pods -l app=web -o jsonpath='{.items[0].status.podIP}')
  apply <<<"{apiVersion: v1, kind: Service, metadata: {name: manual}, spec: {ports: [{name: http, port: 80, targetPort: 8080}]}}"
  apply <<<"{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: manual, labels: {kubernetes.io/service-name: manual}},
    addressType: IPv4, ports: [{name: http, port: 8080}], endpoints: [{addresses: [$ip]}]}"
  identities callers client
  allow callers "$WEB_SERVER" callers
  server web web
  sleep 2
}
