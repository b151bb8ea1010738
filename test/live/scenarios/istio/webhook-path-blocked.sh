# A firewall keeps the API server from istiod, which answers a port-forward. Only a dry run shows it.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=ValidatingWebhookConfiguration/istiod-default-validator rule=kube/webhook-call-failed expect_check=healthy expect_operator=forbidden expect_tenant=forbidden
manifest=$(a_rule "")
fault() { block istio-system app=istiod 15017; }
symptom() { answers "failed calling webhook"; }
undo() { unblock; }
