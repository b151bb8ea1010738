# Another's mutating webhook denies the object.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=DestinationRule/web rule=kube/webhook-denied says="frozen" expect_operator=forbidden expect_tenant=forbidden
manifest=$(a_rule "")
fault() { certificate "$GUARD" 365; guard Mutating '"changes are frozen"'; }
symptom() { answers frozen; }
undo() { remove_own; }
