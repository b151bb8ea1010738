# A firewall keeps the API server from sp-validator, which fails open. Only a dry run shows it.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=ValidatingWebhookConfiguration/$SP_VALIDATOR rule=kube/validator-fails-open expect_check=healthy expect_operator=forbidden expect_tenant=forbidden
manifest=$(a_profile "$GOOD_ROUTE")
fault() { block linkerd linkerd.io/control-plane-component=destination 8443; }
symptom() { manifest=$(a_profile "$BAD_ROUTE") answers created; }
undo() { unblock; }
