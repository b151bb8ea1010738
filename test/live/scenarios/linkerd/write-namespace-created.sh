# The files create the namespace of an invalid profile, so no dry run of it can be made.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=ServiceProfile/web.$ns-2.svc.cluster.local rule=kube/validator-denied field=timeout
manifest="apiVersion: v1
kind: Namespace
metadata: {name: $ns-2}
---
$(WEB_FQDN=web.$ns-2.svc.cluster.local ns=$ns-2 a_profile "$BAD_ROUTE")"
symptom() { [[ $(ns=$ns-2 dry_run) == *"not found"* ]]; }
