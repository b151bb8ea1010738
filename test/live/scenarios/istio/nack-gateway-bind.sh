# A Gateway binds to the load balancer's address, which its pod does not have.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=nack culprit=Gateway/public status=000
through_edge
fault() {
  gateway public "{$HTTP_PORT, bind: 203.0.113.7, hosts: [$SHOP_HOST]}"
  istio VirtualService web "hosts: [$SHOP_HOST], gateways: [public], http: [{$TO_WEB}]"
}
symptom() { from=deploy/edge rejected Listener && steady; }
