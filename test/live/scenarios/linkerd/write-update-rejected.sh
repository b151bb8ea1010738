# sp-validator refuses the update of a profile that is live.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=ServiceProfile/$WEB_FQDN rule=kube/validator-denied field='routes\[0\].timeout' says='the old object stays live'
manifest=$(a_profile "$BAD_ROUTE")
fault() { profile "$WEB_FQDN" "$GOOD_ROUTE"; }
symptom() { answers "invalid timeout"; }
