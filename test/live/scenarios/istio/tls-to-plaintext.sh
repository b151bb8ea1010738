# A DestinationRule starts plain TLS towards a port that speaks HTTP.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit=DestinationRule/web field=tls status=503
fault() { istio DestinationRule web "host: web, trafficPolicy: {tls: {mode: SIMPLE, insecureSkipVerify: true}}"; }
