# The policy names the caller, and a DestinationRule sends its calls in plaintext.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=DestinationRule/web field=tls status=403
fault() {
  istio DestinationRule web "host: web, trafficPolicy: {tls: {mode: DISABLE}}"
  istio AuthorizationPolicy callers "$ON_WEB, rules: [{from: [{source: {principals: [$CLIENT_PRINCIPAL]}}]}]"
}
