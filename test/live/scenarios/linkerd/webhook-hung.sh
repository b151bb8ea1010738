# sp-validator's port swallows every packet, and its pod stays Ready.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=ValidatingWebhookConfiguration/$SP_VALIDATOR rule=kube/webhook-unresponsive expect_tenant=forbidden expect_developer=any
manifest=$(a_profile "$GOOD_ROUTE")
# A stopped process would be restarted by its liveness probe before every variant had run.
swallow() {
  local node=(nsenter -t "$(init_pid)" -m -n -p) id pid
  id=$(kubectl -n linkerd get pod -l linkerd.io/control-plane-component=destination -o jsonpath='{.items[0].status.containerStatuses[0].containerID}')
  pid=$("${node[@]}" ctr -n k8s.io tasks ls | awk -v id="${id#*://}" '$1 == id {print $2}')
  # Before the redirect to the pod's proxy, which would give up on the port at once.
  "${node[@]}" nsenter -t "$pid" -n iptables -t mangle "$1" PREROUTING -p tcp --dport 8443 -j DROP
}
fault() { swallow -I; }
symptom() { local start=$SECONDS; answers created && ((SECONDS - start >= 9)); }
undo() { swallow -D 2>/dev/null || true; }
