# The file names a version that the CRD does not have.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=ServiceProfile/$WEB_FQDN rule=kube/kind-not-served field=apiVersion says=linkerd.io/v1alpha2
manifest=$(a_profile "$GOOD_ROUTE" v1)
symptom() { answers "no matches for kind"; }
