# An outside host under REGISTRY_ONLY, which a ServiceEntry admits.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
url=http://api.example.com:8080/
base() { outside; }
fault() {
  istio Sidecar default "egress: [{hosts: ['./*']}], outboundTrafficPolicy: {mode: REGISTRY_ONLY}"
  istio ServiceEntry api "hosts: [api.example.com], exportTo: [.], resolution: STATIC, endpoints: [{address: $(web_ip)}], ports: [{number: 8080, name: http, protocol: HTTP}]"
}
symptom() { holds block_all && steady; }
