# The only Deployment behind the Service has no replicas.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=Deployment/web status=503
fault() {
  k scale deploy/web --replicas=0 >/dev/null
  k wait --for=delete pod -l app=web >/dev/null
}
