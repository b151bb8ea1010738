# The ALLOW rule names a method, so on a TCP port it is dropped.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=AuthorizationPolicy/callers field=methods url=tcp://db:7000 status=reset
fault() {
  service db "app: web" "name: tcp, port: 7000"
  status=open await_symptom
  istio AuthorizationPolicy callers "$ON_WEB, rules: [{from: [{source: {namespaces: [$ns]}}], to: [{operation: {methods: [GET]}}]}]"
}
