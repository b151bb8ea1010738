# Four EnvoyFilters patch one route. The second patch of one sets a header that Envoy will not let it touch.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=nack culprit=EnvoyFilter/headers field='configPatches\[1\]'
fault() {
  filter deadline client "$(route_patch 'route: {timeout: 7s}')"
  filter auth client "$(route_patch 'request_headers_to_add: [{header: {key: x-api-key, value: s3cr3t}}]')"
  retry holds x-api-key
  filter headers client "$(route_patch 'response_headers_to_remove: [server]'), $(route_patch 'request_headers_to_add: [{header: {key: host, value: web.internal}}]')"
  filter tenant client "$(route_patch 'request_headers_to_add: [{header: {key: x-tenant, value: blue}}]')"
}
symptom() { rejected RouteConfiguration && steady; }
