# istiod does not serve xDS on port 15010, as hardening guides advise.
source "${BASH_SOURCE%/*}/../istiod.sh"
base() {
  istiod_args '. + ["--grpcAddr="]'
  pair
}
# 7 is curl's exit code for a refused connection.
symptom() { [[ $(cmd_exec curl -s -m 3 -o /dev/null -w '%{exitcode}' "http://$(replica_ip "$(replicas istiod)"):15010/") == 7 ]] && steady; }
undo() { istiod_args '. - ["--grpcAddr="]'; }
istiod_args() {
  control get deploy/istiod -o json | jq "{spec: {template: {spec: {containers: [.spec.template.spec.containers[0] | {name, args: (.args | $1)}]}}}}" |
    control patch deploy/istiod --patch-file /dev/stdin >/dev/null
  settle_istiod 1
}
