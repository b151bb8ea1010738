# A broader route comes first, so the one written for this path never applies.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=behavior culprit=VirtualService/web url=http://web/delay/600
fault() {
  istio VirtualService web "hosts: [web], http: [{name: all, match: [{uri: {prefix: /}}], $TO_WEB},
    {name: slow, match: [{uri: {prefix: /delay}}], timeout: 0.1s, $TO_WEB}]" 2>/dev/null
  pushed
}
