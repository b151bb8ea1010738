# The object's label names a revision that has no validator.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=ValidatingWebhookConfiguration/istiod-default-validator rule=kube/validator-skips field=objectSelector
expect_admin=named expect_check=healthy expect_tenant=forbidden expect_developer=healthy
manifest=$(a_rule "" "istio.io/rev: canary")
symptom() { manifest=$(a_rule "subsets: [{name: Not_a_label}]" "istio.io/rev: canary") answers created; }
