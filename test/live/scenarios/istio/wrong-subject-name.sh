# The DestinationRule expects an identity that the destination does not have.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit=DestinationRule/web field=subjectAltNames status=503
fault() { istio DestinationRule web "host: web, trafficPolicy: {tls: {mode: ISTIO_MUTUAL, subjectAltNames: ['spiffe://cluster.local/ns/$ns/sa/default']}}"; }
