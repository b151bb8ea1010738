# The DestinationRule is exported to its own namespace only, so the caller's has no such subset.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=DestinationRule/web field=exportTo from_ns=$ns-front url=http://web.$ns/ status=503
base() { apart; }
fault() {
  # `check` follows the Services that a proxy has connected to, so a call must come before the fault, not race with it.
  retry gives 200
  istio DestinationRule web "host: web, exportTo: [.], $SUBSET_V1"
  istio VirtualService web "hosts: [web], http: [{$TO_V1}]"
}
