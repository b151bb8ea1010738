# An HTTPRoute's backend does not exist.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
needs=$GATEWAY_API axis=behavior culprit=HTTPRoute/web field=backendRefs status=500
fault() { route web "group: '', kind: Service, name: web, port: 80" "{backendRefs: [{name: web-v3, port: 80}]}"; }
