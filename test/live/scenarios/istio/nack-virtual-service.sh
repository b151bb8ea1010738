# The validator admits a header value with a variable that Envoy does not know.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=nack culprit=VirtualService/web field=headers
fault() {
  filter deadline client "$(route_patch 'route: {timeout: 7s}')"
  istio VirtualService web "hosts: [web], exportTo: [.], http: [{headers: {request: {set: {x-client: '%CLIENT_ADDRESS%'}}}, $TO_WEB}]"
}
symptom() { rejected RouteConfiguration && steady; }
