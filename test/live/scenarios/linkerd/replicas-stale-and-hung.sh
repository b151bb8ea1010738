# Of three destination replicas, the one that this caller listens to is stale and another is hung. All three are Ready.
source "${BASH_SOURCE%/*}/../helpers.sh"
source "${BASH_SOURCE%/*}/../control-plane.sh"
axis=behavior culprit=$DESTINATION status='503|504'
base() { scale destination 3; blue_green; }
serves_caller() { destination_metrics "$1" | grep -E "^endpoints_subscribers\{.*namespace=\"$ns\".* [1-9]" >/dev/null; }
fault() {
  retry gives 200
  keep_calling "$url"
  local pod stale= other=
  for pod in $(replicas destination); do
    if serves_caller "$pod"; then stale=$pod; else other=$pod; fi
  done
  [[ -n $stale ]] || die "no replica holds the caller's stream"
  cut_off "$stale"
  switch_to_green
  retry gives "$status"
  hang "$other"
  ! destination_metrics "$other" >/dev/null || die "$other still answers"
}
undo() { mend_destination; }
