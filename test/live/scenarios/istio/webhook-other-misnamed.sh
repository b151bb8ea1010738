# Another's mutating webhook serves a certificate for another name.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=MutatingWebhookConfiguration/$ns rule=kube/webhook-certificate-invalid says="another name" expect_tenant=forbidden expect_developer=any
manifest=$(a_rule "")
fault() { certificate guard.elsewhere.svc 365; guard Mutating '""'; }
symptom() { answers x509; }
undo() { remove_own; }
