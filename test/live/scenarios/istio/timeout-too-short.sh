# The route's timeout is shorter than the application takes. Only the status shows it.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=VirtualService/web field=timeout url=http://web/delay/600 status=504 expect_operator=any
fault() {
  istio VirtualService web "hosts: [web], http: [{timeout: 0.1s, $TO_WEB}]"
  keep_calling "$url"
}
