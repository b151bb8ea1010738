# Helpers for scenarios that break Linkerd's control plane. `undo` runs in another process, so they note what they did in $broken.

broken=$LAB_STATE/$ns.broken
DESTINATION='Deployment/linkerd-destination|Pod/linkerd-destination-.*'

control() { kubectl -n linkerd "$@"; }
replicas() { control get pods -l "linkerd.io/control-plane-component=$1" -o jsonpath='{.items[*].metadata.name}'; }
replica_ip() { control get pod "$1" -o jsonpath='{.status.podIP}'; }
has_replicas() { (($(replicas "$1" | wc -w) == $2)); }
destination_metrics() { cmd_exec curl -s -m 3 "http://$(replica_ip "$1"):9996/metrics"; }

# settle COMPONENT COUNT: wait until it has that many pods, all ready. A terminating one would leak into the next scenario.
settle() {
  control rollout status "deploy/linkerd-$1" --timeout=3m >/dev/null
  retry has_replicas "$1" "$2"
}
scale() { control scale "deploy/linkerd-$1" --replicas="$2" >/dev/null; settle "$@"; }

# cut_off POD: it stops hearing from the API server, and stays Ready.
cut_off() {
  mkdir -p "$broken"
  echo "$1 $(replica_ip "$1")" >"$broken/stale"
  cmd_exec iptables -I OUTPUT -d "$(replica_ip "$1")" -p tcp --sport 6443 -j DROP
}

signal_container() { nsenter -t "$(init_pid)" -m -n -p ctr -n k8s.io tasks kill --signal "$1" "$2"; }

# hang POD: stop its destination container. The liveness probe restarts it after about a minute, so do this last.
hang() {
  mkdir -p "$broken"
  local id
  id=$(control get pod "$1" -o jsonpath='{.status.containerStatuses[?(@.name=="destination")].containerID}')
  echo "$1 ${id#*://}" >"$broken/hung"
  signal_container SIGSTOP "${id#*://}"
}

# mend_destination: back to one sound replica. The broken pods are replaced, since their watches can take minutes to catch up.
mend_destination() {
  local pod detail pods=()
  if [[ -f $broken/hung ]]; then
    read -r pod detail <"$broken/hung"
    signal_container SIGCONT "$detail" 2>/dev/null || true
    pods+=("$pod")
  fi
  if [[ -f $broken/stale ]]; then
    read -r pod detail <"$broken/stale"
    cmd_exec iptables -D OUTPUT -d "$detail" -p tcp --sport 6443 -j DROP || true
    pods+=("$pod")
  fi
  ((${#pods[@]} == 0)) || control delete pod "${pods[@]}" --ignore-not-found --grace-period=1 >/dev/null
  scale destination 1
  rm -rf "$broken"
}

# blue_green and switch_to_green: a release that replaces web's only endpoint with a pod that is already running.
blue_green() {
  workload client client
  workload web-v1 web "version: v1"
  workload web-v2 web "version: v2"
  service web "app: web, version: v1"
}
switch_to_green() {
  service web "app: web, version: v2"
  k delete deploy/web-v1 --cascade=foreground >/dev/null
}
