# The policy allows the path only as the route rewrites it.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
url=http://web/api/books
fault() {
  istio AuthorizationPolicy v2 "$ON_WEB, rules: [{to: [{operation: {paths: ['/v2/*']}}]}]"
  retry gives 403
  istio VirtualService web "hosts: [web], http: [{match: [{uri: {prefix: /api/}}], rewrite: {uri: /v2/}, retries: {attempts: 3, perTryTimeout: 2s}, $TO_WEB}]"
}
