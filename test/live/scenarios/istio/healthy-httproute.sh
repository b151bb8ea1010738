# A Gateway API HTTPRoute sends the call to another Service.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
needs=$GATEWAY_API url=http://books/api/1
fault() {
  service books "app: none"
  route books "group: '', kind: Service, name: books, port: 80" "{matches: [{path: {type: PathPrefix, value: /api}}], backendRefs: [{name: web, port: 80}]}"
}
