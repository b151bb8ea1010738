# The gateway's certificate has expired. The scenario's caller checks none, so its call works.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit=Secret/web-tls rule=istio/gateway-certificate-expired
by_https
fault() {
  local key=$LAB_STATE/pki/apiserver.key
  openssl req -new -key "$key" -subj "/CN=edge.$ns" | openssl x509 -req -signkey "$key" -days 0 2>/dev/null |
    k create secret tls web-tls --cert /dev/stdin --key "$key" >/dev/null
  gateway public "{$HTTPS_PORT, hosts: [edge.$ns], tls: {mode: SIMPLE, credentialName: web-tls}}"
  istio VirtualService web "hosts: [edge.$ns], gateways: [public], http: [{$TO_WEB}]"
}
