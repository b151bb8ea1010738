# A route on the shared gateway names a subset that does not exist.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=VirtualService/web field=subset status=503
through_ingress
fault() {
  gateway public "{$HTTP_PORT, hosts: [$SHOP_HOST]}" ingressgateway
  istio VirtualService web "hosts: [$SHOP_HOST], gateways: [public], http: [{$TO_V1}]"
  pushed
}
