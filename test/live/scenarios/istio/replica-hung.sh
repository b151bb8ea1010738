# The only istiod replica is stopped. It keeps its connections, and the caller still sends to a pod that is gone.
source "${BASH_SOURCE%/*}/../istiod.sh"
axis=behavior culprit=$ISTIOD rule=istio/replica-unresponsive status='503|000'
base() { blue_green; }
istiod_container() {
  local id
  id=$(control get pod "$(replicas istiod)" -o jsonpath='{.status.containerStatuses[0].containerID}')
  echo "${id#*://}"
}
fault() {
  retry gives 200
  signal_container SIGSTOP "$(istiod_container)"
  switch_to_green
}
symptom() { gives "$status"; }
undo() {
  signal_container SIGCONT "$(istiod_container)"
  control wait --for=condition=Ready pod -l app=istiod --timeout=2m >/dev/null
}
