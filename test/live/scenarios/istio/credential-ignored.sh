# A sidecar's DestinationRule has a credentialName and no workloadSelector, so it starts no TLS.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit=DestinationRule/web field=credentialName
fault() { istio DestinationRule web "host: web, trafficPolicy: {tls: {mode: MUTUAL, credentialName: client-tls}}" 2>/dev/null; pushed; }
