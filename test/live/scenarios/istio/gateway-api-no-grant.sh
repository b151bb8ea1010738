# An HTTPRoute's backend is in another namespace, which has no ReferenceGrant.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=HTTPRoute/web field=backendRefs status=500
through_api_gateway
fault() {
  namespace "$ns-back"
  ns=$ns-back service books "app: books"
  api_gateway "{$HTTP_LISTENER}"
  route web "name: public" "{backendRefs: [{name: books, namespace: $ns-back, port: 80}]}"
}
