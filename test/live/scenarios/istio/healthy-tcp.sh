# A TCP call under strict mTLS. The DENY rule for HTTP names its port, so it leaves this one alone.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
url=tcp://db:7000 status=open
fault() {
  service db "app: web" "name: tcp, port: 7000"
  istio PeerAuthentication default "mtls: {mode: STRICT}"
  istio AuthorizationPolicy no-deletes "$ON_WEB, action: DENY, rules: [{to: [{operation: {ports: ['8080'], methods: [DELETE]}}]}]"
  pushed
}
