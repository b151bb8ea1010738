# A call by HTTPS through the namespace's own gateway.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
through_edge
url=https://edge.$ns/ headers=()
fault() {
  tls_secret web-tls
  gateway public "{$HTTPS_PORT, hosts: [edge.$ns], tls: {mode: SIMPLE, credentialName: web-tls}}"
  istio VirtualService web "hosts: [edge.$ns], gateways: [public], http: [{$TO_WEB}]"
}
