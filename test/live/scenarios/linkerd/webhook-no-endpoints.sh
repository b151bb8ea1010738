# sp-validator's Service selects no pod, and the webhook fails open.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=ValidatingWebhookConfiguration/$SP_VALIDATOR rule=kube/webhook-no-endpoints says="fails open" expect_tenant=any
manifest=$(a_profile "$BAD_ROUTE")
select_pods() { kubectl -n linkerd patch service linkerd-sp-validator -p "{\"spec\": {\"selector\": {\"linkerd.io/control-plane-component\": \"$1\"}}}" >/dev/null; }
# The API server keeps its connection to a pod that has left the Service, until its client's settings change.
fault() { select_pods nothing; break_webhook "$SP_VALIDATOR" Ignore; }
symptom() { answers created; }
undo() {
  select_pods destination
  [[ ! -f $LAB_STATE/$SP_VALIDATOR.json ]] || mend_webhook "$SP_VALIDATOR"
}
