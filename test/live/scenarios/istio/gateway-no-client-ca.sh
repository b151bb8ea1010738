# A MUTUAL server's Secret has no CA to check clients against.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit=Gateway/public rule=istio/gateway-secret-missing status=000
by_https
fault() {
  tls_secret web-tls
  gateway public "{$HTTPS_PORT, hosts: [edge.$ns], tls: {mode: MUTUAL, credentialName: web-tls}}"
  istio VirtualService web "hosts: [edge.$ns], gateways: [public], http: [{$TO_WEB}]"
  pushed
}
