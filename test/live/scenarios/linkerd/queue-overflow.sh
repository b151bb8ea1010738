# Service web's endpoints churn while some subscribers have stopped reading, so the destination controller keeps aborting streams for it.
# The caller's own proxy keeps up, and the call succeeds.
source "${BASH_SOURCE%/*}/../helpers.sh"
source "${BASH_SOURCE%/*}/../control-plane.sh"
axis=behavior culprit="Service/web|EndpointSlice/web-churn|$DESTINATION" expect_operator=named expect_status=named
base() {
  pair
  unmeshed churn
  k create role churn --verb=patch --resource=endpointslices.discovery.k8s.io >/dev/null
  k create rolebinding churn --role=churn --serviceaccount="$ns:churn" >/dev/null
}
# churned_addresses -I|-D: have the web pod answer for them, or stop. Dead addresses would be another incident.
churned_addresses() { cmd_exec iptables -t nat "$1" PREROUTING -d 10.245.200.0/23 -j DNAT --to-destination "$(<"$broken")"; }
fault() {
  k get pod -l app=web -o jsonpath='{.items[0].status.podIP}' >"$broken"
  churned_addresses -I
  apply <<<"{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: web-churn, labels: {kubernetes.io/service-name: web}},
    addressType: IPv4, ports: [{name: http, port: 8080}], endpoints: []}"
  k exec -i deploy/churn -c app -- sh -c 'cat >/churn.cjs' <"${BASH_SOURCE%/*}/../churn.cjs"
  in_background deploy/churn "node /churn.cjs; sleep 1"
}
overflows() { destination_metrics "$(replicas destination)" | awk "/^endpoint_updates_queue_overflow.*$ns/ {sum += \$2} END {print sum + 0}"; }
symptom() {
  local before
  for _ in 1 2 3; do
    before=$(overflows)
    sleep 1
    (($(overflows) > before)) || return 1
  done
  always 200
}
undo() { [[ ! -f $broken ]] || { churned_addresses -D || true; rm "$broken"; }; }
