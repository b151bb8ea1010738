# The gateway passes TLS through by its SNI, to a second port of its own that ends it.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
by_https
fault() {
  tls_secret web-tls
  service inner "app: edge" "name: https, port: 9443"
  gateway public "{port: {number: 443, name: tls, protocol: TLS}, hosts: [edge.$ns], tls: {mode: PASSTHROUGH}}"
  istio VirtualService outer "hosts: [edge.$ns], gateways: [public], tls: [{match: [{sniHosts: [edge.$ns]}], route: [{destination: {host: inner}}]}]"
  gateway inner "{port: {number: 9443, name: https, protocol: HTTPS}, hosts: [edge.$ns], tls: {mode: SIMPLE, credentialName: web-tls}}"
  istio VirtualService web "hosts: [edge.$ns], gateways: [inner], http: [{$TO_WEB}]"
}
