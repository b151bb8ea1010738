# A valid profile, and a user who may only read.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=
manifest=$(a_profile "$GOOD_ROUTE")
symptom() { [[ $(KUBECONFIG=$LAB_STATE/operator dry_run) == *"cannot create resource"* ]]; }
