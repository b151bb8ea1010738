# The Service selects no pod.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=Service/web status=503 answered_by=proxy
fault() { service web "app: wep"; }
