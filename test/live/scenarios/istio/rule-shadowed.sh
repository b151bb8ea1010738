# A DestinationRule in the caller's namespace replaces the Service's, and has no subsets.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=DestinationRule/web-pool from_ns=$ns-front url=http://web.$ns/ status=503
base() { apart; }
fault() {
  istio DestinationRule web "host: web, $SUBSET_V1"
  istio VirtualService web "hosts: [web], http: [{$TO_V1}]"
  ns=$from_ns istio DestinationRule web-pool "host: $WEB_FQDN, trafficPolicy: {connectionPool: {tcp: {maxConnections: 500}}}"
  pushed
}
