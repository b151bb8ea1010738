# Of two ALLOW policies, the one meant for this caller misspells its account.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=AuthorizationPolicy/callers field=principals status=403
fault() {
  istio AuthorizationPolicy scrapers "$ON_WEB, rules: [{from: [{source: {namespaces: [monitoring]}}], to: [{operation: {paths: [/metrics]}}]}]"
  istio AuthorizationPolicy callers "$ON_WEB, rules: [{from: [{source: {principals: [${CLIENT_PRINCIPAL}s]}}]}]"
}
