# A patch removes the cluster that the route leads to.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=EnvoyFilter/trim status=503
fault() { filter trim client "{applyTo: CLUSTER, match: {context: SIDECAR_OUTBOUND, cluster: {service: $WEB_FQDN}}, patch: {operation: REMOVE}}"; }
