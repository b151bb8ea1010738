# The file is a copy of a profile that has been edited since.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=ServiceProfile/$WEB_FQDN rule=kube/copy-stale field=resourceVersion expect_admin=named
manifest="apiVersion: linkerd.io/v1alpha2
kind: ServiceProfile
metadata:
  name: $WEB_FQDN
  namespace: $ns
  resourceVersion: '7'
  generation: 1
  creationTimestamp: '2026-01-01T00:00:00Z'
  managedFields: [{manager: kubectl, operation: Update, apiVersion: linkerd.io/v1alpha2, fieldsType: FieldsV1, fieldsV1: {'f:spec': {}}}]
spec: {$GOOD_ROUTE}"
fault() { profile "$WEB_FQDN" "routes: [$SLOW_ROUTE]"; }
symptom() { answers "the object has been modified"; }
