# The namespace opts out of Linkerd's webhooks, so an invalid profile is admitted.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=ValidatingWebhookConfiguration/$SP_VALIDATOR rule=kube/validator-skips field=namespaceSelector expect_check=healthy
manifest=$(a_profile "$BAD_ROUTE")
fault() { kubectl label namespace "$ns" config.linkerd.io/admission-webhooks=disabled >/dev/null; }
symptom() { answers created; }
