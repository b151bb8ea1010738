# No validator sees a Service's annotations. This one does not parse, so nothing is retried.
source "${BASH_SOURCE%/*}/../helpers.sh"
axis=behavior culprit=Service/web url=http://web/flaky status=500
fault() {
  k annotate service web retry.linkerd.io/http=5xx >/dev/null
  retry always 200
  k annotate --overwrite service web retry.linkerd.io/http=5xx,connect-failure >/dev/null
}
