# The only istiod replica has lost the API server. It stays Ready and serves a pod that is gone.
source "${BASH_SOURCE%/*}/../istiod.sh"
axis=behavior culprit=$ISTIOD status='503|000'
base() { blue_green; }
fault() {
  retry gives 200
  cut_off "$(replicas istiod)"
  switch_to_green
}
symptom() { gives "$status"; }
undo() {
  [[ -f $broken/stale ]] || return 0
  cmd_exec iptables -D OUTPUT -d "$(cut -d ' ' -f 2 "$broken/stale")" -p tcp --sport 6443 -j DROP || true
  replace_istiod
  rm -rf "$broken"
}
