# A sidecar sends a ServiceEntry's host through an egress gateway, over mTLS.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
url=http://api.example.com/
base() {
  edge
  workload client client
  k patch deploy/client -p '{"spec": {"template": {"spec": {"hostAliases": [{"ip": "192.0.2.1", "hostnames": ["api.example.com"]}]}}}}' >/dev/null
  ready
  retry one_pod client
}
fault() {
  istio ServiceEntry api "hosts: [api.example.com], exportTo: ['.'], location: MESH_INTERNAL, resolution: STATIC,
    ports: [{number: 80, name: http, protocol: HTTP, targetPort: 8080}], endpoints: [{address: $(web_ip)}]"
  gateway egress "{port: {number: 80, name: https, protocol: HTTPS}, hosts: [api.example.com], tls: {mode: ISTIO_MUTUAL}}"
  istio DestinationRule edge "host: edge, trafficPolicy: {tls: {mode: ISTIO_MUTUAL, sni: api.example.com}}"
  istio VirtualService api "hosts: [api.example.com], exportTo: ['.'], gateways: [mesh, egress], http: [
    {match: [{gateways: [mesh]}], route: [{destination: {host: edge, port: {number: 80}}}]},
    {match: [{gateways: [egress]}], route: [{destination: {host: api.example.com}}]}]"
  pushed
}
