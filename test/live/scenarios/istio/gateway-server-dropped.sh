# Two Gateways have a TLS server for one host, and the route is bound to the newer.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=Gateway/public rule=istio/gateway-server-conflict status=404
by_https
fault() {
  local name
  tls_secret web-tls
  for name in legacy public; do gateway $name "{$HTTPS_PORT, hosts: [edge.$ns], tls: {mode: SIMPLE, credentialName: web-tls}}"; done
  istio VirtualService web "hosts: [edge.$ns], gateways: [public], http: [{$TO_WEB}]"
  pushed
}
