# A DestinationRule starts plain TLS towards a port that demands Istio's mTLS.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit=DestinationRule/web field=portLevelSettings status=503
fault() {
  istio PeerAuthentication default "mtls: {mode: STRICT}"
  istio DestinationRule web "host: web, trafficPolicy: {portLevelSettings: [{port: {number: 80}, tls: {mode: SIMPLE, insecureSkipVerify: true}}]}"
}
