# A listener's certificateRef names a Secret that does not exist.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=identity culprit=Gateway/public field=certificateRefs status=000
through_api_gateway
url=https://public-istio/ headers=()
fault() {
  api_gateway "{name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: web-tls}]}}"
  route web "name: public" "{$BACKEND_WEB}"
  pushed
}
