# The VirtualService's host is not one that its Gateway serves.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=VirtualService/web status=404
through_edge
headers=("Host: shop.example.com")
fault() {
  gateway public "{$HTTP_PORT, hosts: ['*.example.com']}"
  istio VirtualService web "hosts: [shop.example.org], gateways: [public], http: [{$TO_WEB}]"
  pushed
}
