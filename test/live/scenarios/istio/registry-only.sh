# Under REGISTRY_ONLY, no ServiceEntry admits the outside host.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=Sidecar/default url=http://api.example.com:8080/ status='502|000'
base() { outside; }
fault() {
  retry gives 200
  istio Sidecar default "egress: [{hosts: ['./*']}], outboundTrafficPolicy: {mode: REGISTRY_ONLY}"
}
