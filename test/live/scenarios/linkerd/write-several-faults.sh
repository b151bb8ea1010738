# One profile with four faults, of which kubectl shows one layer at a time and sp-validator one.
source "${BASH_SOURCE%/*}/../admission.sh"
culprit=ServiceProfile/$WEB_FQDN rule=kube/field-unknown field='routes\[0\].isRetriable'
fields='spec.routes[0].isRetriable spec.routes[1].timeout spec.routes[2].timeout spec.retryBudget.ttl'
manifest=$(a_profile "retryBudget: {retryRatio: 0.2, minRetriesPerSecond: 10, ttl: soon}, routes: [
  {name: a, condition: {pathRegex: /a}, isRetriable: true},
  {name: b, condition: {pathRegex: /b}, timeout: 5 seconds},
  {name: c, condition: {pathRegex: /c}, timeout: 1 min}]")
symptom() { answers "unknown field"; }
