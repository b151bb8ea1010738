# An HTTPRoute in the caller's namespace takes the place of the host's VirtualService.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
needs=$GATEWAY_API axis=behavior culprit=VirtualService/web
fault() {
  istio VirtualService web "hosts: [web], http: [{timeout: 5s, $TO_WEB}]"
  route web "group: '', kind: Service, name: web" "{$BACKEND_WEB}"
  pushed
}
