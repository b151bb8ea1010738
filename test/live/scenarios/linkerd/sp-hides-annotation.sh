# A profile with a route wins, so the Service's timeout annotation stops applying.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit="ServiceProfile/$WEB_FQDN|Service/web" url=http://web/delay/600
fault() {
  k annotate service web timeout.linkerd.io/request=100ms >/dev/null
  retry gives 504
  profile "$WEB_FQDN" "routes: [{name: books, condition: {pathRegex: /books}}]"
  go_idle
}
