# The destination's port is excluded from its sidecar, and callers still start mTLS.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit=Deployment/web field=excludeInboundPorts status=503
base() { pair "" "traffic.sidecar.istio.io/excludeInboundPorts: '8080'"; }
