# The Sidecar leaves the destination's namespace out. The call passes through, and the route's timeout never applies.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=Sidecar/default from_ns=$ns-front url=http://web.$ns/delay/600
base() { apart; }
fault() {
  istio VirtualService web "hosts: [web], http: [{timeout: 0.1s, $TO_WEB}]"
  retry gives 504
  ns=$from_ns istio Sidecar default "egress: [{hosts: ['./*', 'istio-system/*']}]"
}
