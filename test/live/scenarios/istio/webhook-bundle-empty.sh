# A configuration without istiod's revision label never gets its caBundle.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=ValidatingWebhookConfiguration/$ns rule=kube/webhook-certificate-invalid says="empty caBundle" expect_tenant=forbidden expect_developer=any
manifest=$(a_rule "")
fault() { twin istiod-default-validator 'del(.clientConfig.caBundle)'; }
symptom() { answers x509; }
undo() { remove_own; }
