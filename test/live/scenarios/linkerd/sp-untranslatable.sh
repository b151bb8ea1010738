# A profile with a ttl that is no duration was stored while sp-validator was failing open. GetProfile sends nothing, so calls hang.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit=ServiceProfile/$WEB_FQDN status=000 seen=timeout expect_tenant=error
webhook=linkerd-sp-validator-webhook-config
fault() {
  break_webhook $webhook Ignore
  retry profile "$WEB_FQDN" "routes: [{name: all, condition: {pathRegex: /.*}, isRetryable: true}],
    retryBudget: {retryRatio: 0.2, minRetriesPerSecond: 10, ttl: 10 seconds}"
  undo
  sleep 2
}
symptom() { hangs; }
undo() { [[ ! -f $LAB_STATE/$webhook.json ]] || { mend_webhook $webhook; rm "$LAB_STATE/$webhook.json"; }; }
