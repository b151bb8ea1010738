# A call through the gateway that istiod makes for a Gateway API Gateway.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
through_api_gateway
fault() {
  api_gateway "{$HTTP_LISTENER, hostname: '*.example.com'}"
  route web "name: public" "{matches: [{path: {type: PathPrefix, value: /}}], $BACKEND_WEB}"
}
