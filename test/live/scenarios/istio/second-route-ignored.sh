# Two VirtualServices claim one host. Sidecars use the older alone, so the newer one's timeout does nothing.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit='VirtualService/web-slow|VirtualService/web' url=http://web/delay/600
fault() {
  istio VirtualService web "hosts: [web], http: [{$TO_WEB}]"
  sleep 1
  istio VirtualService web-slow "hosts: [web], http: [{match: [{uri: {prefix: /delay}}], timeout: 0.1s, $TO_WEB}]"
  pushed
}
