# A call through the shared ingress gateway, which the tenant cannot read.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
url=http://istio-ingressgateway.istio-system/ headers=("Host: $SHOP_HOST") expect_tenant=any
fault() { expose ingressgateway; }
