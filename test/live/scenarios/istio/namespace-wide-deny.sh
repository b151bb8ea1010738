# A policy with no selector denies callers from other namespaces, whatever the workload's own policy allows.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=AuthorizationPolicy/no-outsiders from_ns=$ns-front url=http://web.$ns/ status=403
base() { apart; }
fault() {
  istio AuthorizationPolicy callers "$ON_WEB, rules: [{from: [{source: {namespaces: [$from_ns]}}]}]"
  istio AuthorizationPolicy no-outsiders "action: DENY, rules: [{from: [{source: {notNamespaces: [$ns]}}]}]"
}
