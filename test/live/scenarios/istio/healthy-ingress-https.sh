# A call by HTTPS through the shared ingress gateway, with the Secret in the gateway's namespace.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
host=istio-ingressgateway.istio-system
url=https://$host/ expect_tenant=any
fault() {
  ns=istio-system tls_secret shop-tls
  gateway public "{$HTTPS_PORT, hosts: [$host], tls: {mode: SIMPLE, credentialName: shop-tls}}" ingressgateway
  istio VirtualService web "hosts: [$host], gateways: [public], http: [{$TO_WEB}]"
}
undo() { kubectl -n istio-system delete secret shop-tls --ignore-not-found >/dev/null; }
