# dstOverrides takes fully qualified names only. Get refuses this one, and the caller's proxy answers 500.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit=ServiceProfile/$WEB_FQDN status=500
fault() {
  service web-v2 "app: web"
  profile "$WEB_FQDN" "dstOverrides: [{authority: 'web-v2:80', weight: 1}]"
  sleep 2
}
