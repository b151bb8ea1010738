# A ValidatingAdmissionPolicy wants an owner on every profile.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=ServiceProfile/$WEB_FQDN rule=kube/admission-policy-denied says="needs an owner" expect_operator=forbidden expect_tenant=forbidden
manifest=$(a_profile "$GOOD_ROUTE")
fault() {
  apply <<YAML
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: $ns}, spec: {
  matchConstraints: {$ONLY_HERE, resourceRules: [{apiGroups: [linkerd.io], apiVersions: ["*"], operations: [CREATE], resources: [serviceprofiles]}]},
  validations: [{expression: "has(object.metadata.labels) && 'owner' in object.metadata.labels", message: a profile needs an owner}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: $ns}, spec: {policyName: $ns, validationActions: [Deny]}}
YAML
}
symptom() { answers "needs an owner"; }
undo() { remove_own; }
