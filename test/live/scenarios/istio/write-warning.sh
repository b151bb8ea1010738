# istiod admits a rule with a warning.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=DestinationRule/web rule=kube/server-warning expect_admin=named expect_tenant=forbidden
manifest=$(a_rule "trafficPolicy: {outlierDetection: {consecutiveErrors: 3}}")
symptom() { answers Warning; }
