# The Gateway's selector matches no pod, so nothing listens.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=Gateway/public field=selector status=000
through_edge
fault() { expose "$ns-gw"; pushed; }
