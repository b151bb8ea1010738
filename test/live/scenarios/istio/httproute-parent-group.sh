# An HTTPRoute's parent leaves the group out, so it is no Service.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
needs=$GATEWAY_API axis=behavior culprit=HTTPRoute/web field=parentRefs
fault() { route web "kind: Service, name: web" "{$BACKEND_WEB}"; pushed; }
