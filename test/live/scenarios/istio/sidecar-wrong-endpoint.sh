# The destination's Sidecar forwards to a port that nothing listens on.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=Sidecar/inbound field=defaultEndpoint status=503
fault() { istio Sidecar inbound "workloadSelector: {labels: {app: web}}, ingress: [{port: {number: 8080, name: http, protocol: HTTP}, defaultEndpoint: '127.0.0.1:8081'}]"; }
