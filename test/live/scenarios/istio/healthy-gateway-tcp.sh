# A TCP connection through the namespace's own gateway.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
through_edge
url=tcp://edge:443 headers=() status=open
fault() {
  service db "app: web" "name: tcp, port: 7000"
  gateway public "{port: {number: 443, name: tcp, protocol: TCP}, hosts: ['*']}"
  istio VirtualService db "hosts: ['*'], gateways: [public], tcp: [{route: [{destination: {host: db}}]}]"
}
