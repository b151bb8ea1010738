# The VirtualService is bound to a Gateway that does not exist.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=VirtualService/web field=gateways status=404
through_edge
fault() {
  gateway public "{$HTTP_PORT, hosts: [$SHOP_HOST]}"
  istio VirtualService web "hosts: [$SHOP_HOST], gateways: [publik], http: [{$TO_WEB}]"
  pushed
}
