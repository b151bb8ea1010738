# Attaching an HTTPRoute to the Server removed the probe route. The call's own path is covered, but the pods go unready.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=policy culprit=HTTPRoute/api url=http://web/api status='503|504'
fault() {
  server web web "accessPolicy: all-unauthenticated"
  route api "$WEB_SERVER" "{matches: [{path: {type: PathPrefix, value: /api}}]}"
  retry no_ready_endpoint web
}
