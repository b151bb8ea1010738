# The gateway's own TLS to the backend names a Secret that does not exist.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit=DestinationRule/web field=credentialName status=503
through_edge
fault() {
  expose
  retry gives 200
  istio DestinationRule web "host: web, trafficPolicy: {tls: {mode: MUTUAL, credentialName: client-tls}}" 2>/dev/null
}
