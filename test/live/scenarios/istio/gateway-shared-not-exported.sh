# The VirtualService is private to its namespace, and the shared gateway's pods are in another.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=VirtualService/web field=exportTo status=404
through_ingress
fault() {
  gateway public "{$HTTP_PORT, hosts: [$SHOP_HOST]}" ingressgateway
  istio VirtualService web "hosts: [$SHOP_HOST], gateways: [public], exportTo: ['.'], http: [{$TO_WEB}]"
  pushed
}
