# Two EnvoyFilters set one route's timeout, and the one with the higher priority wins.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=EnvoyFilter/deadline field='route\.timeout' url=http://web/delay/600
fault() {
  istio EnvoyFilter defaults "priority: 10, configPatches: [{applyTo: HTTP_ROUTE, match: {context: SIDECAR_OUTBOUND},
    patch: {operation: MERGE, value: {route: {timeout: 30s}}}}]" 2>/dev/null
  filter deadline client "$(route_patch 'route: {timeout: 0.1s}')"
  pushed
}
