# The route rewrites the path to one that the destination's policy does not allow.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit='AuthorizationPolicy/api|VirtualService/web' url=http://web/api/books status=403
fault() {
  istio AuthorizationPolicy api "$ON_WEB, rules: [{to: [{operation: {paths: ['/api/*']}}]}]"
  istio VirtualService web "hosts: [web], http: [{match: [{uri: {prefix: /api/}}], rewrite: {uri: /}, $TO_WEB}]"
}
