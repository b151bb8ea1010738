# The only destination replica has lost the API server. It stays Ready and serves a pod that is gone.
source "${BASH_SOURCE%/*}/../helpers.sh"
source "${BASH_SOURCE%/*}/../control-plane.sh"
axis=behavior culprit=$DESTINATION status='503|504'
base() { blue_green; }
fault() {
  retry gives 200
  cut_off "$(replicas destination)"
  switch_to_green
}
undo() { mend_destination; }
