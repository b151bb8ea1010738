# A quota allows no more profiles.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=ServiceProfile/$WEB_FQDN rule=kube/write-refused says="exceeded quota" expect_operator=forbidden expect_tenant=forbidden
manifest=$(a_profile "$GOOD_ROUTE")
fault() { k create quota profiles --hard=count/serviceprofiles.linkerd.io=0 >/dev/null; }
symptom() { answers "exceeded quota"; }
