# The call and the VirtualService agree on a host that the Gateway does not list.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit='Gateway/public|VirtualService/web' status=404
through_edge
fault() {
  gateway public "{$HTTP_PORT, hosts: [www.example.com]}"
  istio VirtualService web "hosts: [$SHOP_HOST], gateways: [public], http: [{$TO_WEB}]"
  pushed
}
