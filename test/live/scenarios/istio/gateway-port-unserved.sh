# The Gateway's server is on the container's application port, and the call on the Service's.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=Gateway/public rule=istio/gateway-port-unserved status=000
through_edge
fault() {
  gateway public "{port: {number: 8000, name: http, protocol: HTTP}, hosts: [$SHOP_HOST]}"
  istio VirtualService web "hosts: [$SHOP_HOST], gateways: [public], http: [{$TO_WEB}]"
  pushed
}
