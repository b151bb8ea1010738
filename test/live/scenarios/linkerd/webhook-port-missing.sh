# A second configuration with sp-validator's webhook name points at a port that the Service lacks.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=ValidatingWebhookConfiguration/$ns rule=kube/webhook-service-missing field=service.port expect_tenant=forbidden expect_developer=any
manifest=$(a_profile "$GOOD_ROUTE")
fault() { twin "$SP_VALIDATOR" '.clientConfig.service.port = 8443 | .failurePolicy = "Fail"'; }
symptom() { answers "failed calling webhook"; }
undo() { remove_own; }
