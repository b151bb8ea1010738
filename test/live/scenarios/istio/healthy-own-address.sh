# A Sidecar's ingress puts the pod's own address into its config, which istiod must be asked for under another address.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
fault() {
  istio Sidecar web "workloadSelector: {labels: {app: web}},
    ingress: [{port: {number: 8080, name: http, protocol: HTTP}, defaultEndpoint: '0.0.0.0:8080'}]"
  pushed
}
