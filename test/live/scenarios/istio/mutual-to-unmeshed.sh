# A DestinationRule forces Istio's mTLS towards a pod with no proxy.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit=DestinationRule/web field=tls status=503
base() { plain_web; }
fault() { istio DestinationRule web "host: web, trafficPolicy: {tls: {mode: ISTIO_MUTUAL}}"; }
