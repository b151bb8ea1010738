# The destination's queues hold one update, and the Service's endpoints churn, so the caller's stream is aborted again and again.
# Its proxy reconnects each time and the call succeeds.
source "${BASH_SOURCE%/*}/../helpers.sh"
source "${BASH_SOURCE%/*}/../control-plane.sh"
axis=behavior culprit="$DESTINATION|Service/web" expect_operator=named expect_status=named
flag=-stream-queue-capacity=1
destination_args() {
  control get deploy/linkerd-destination -o json |
    jq --arg flag "$flag" "(.spec.template.spec.containers[] | select(.name == \"destination\").args) |= $1" | control replace -f - >/dev/null
  settle destination 1
}
base() {
  destination_args '. + [$flag]'
  blue_green
  unmeshed churn
  k create role churn --verb=patch --resource=services >/dev/null
  k create rolebinding churn --role=churn --serviceaccount="$ns:churn" >/dev/null
}
fault() {
  keep_calling "$url"
  k exec -i deploy/churn -c app -- sh -c 'cat >/churn.sh' <<SH
account=/var/run/secrets/kubernetes.io/serviceaccount
for version in v2 v1; do
  curl -s --cacert \$account/ca.crt -H "authorization: Bearer \$(cat \$account/token)" -X PATCH -H content-type:application/merge-patch+json \
    -d '{"spec": {"selector": {"version": "'\$version'"}}}' "https://\$KUBERNETES_SERVICE_HOST/api/v1/namespaces/$ns/services/web"
  sleep 0.1
done
SH
  in_background deploy/churn "sh /churn.sh"
}
overflows() { destination_metrics "$(replicas destination)" | awk "/^endpoint_updates_queue_overflow.*$ns/ {sum += \$2} END {print sum + 0}"; }
symptom() {
  local before
  for _ in 1 2 3; do
    before=$(overflows)
    sleep 1
    (($(overflows) > before)) || return 1
  done
  gives 200
}
undo() { destination_args '. - [$flag]'; }
