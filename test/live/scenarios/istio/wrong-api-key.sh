# The ALLOW rule wants a header value, and the call has another.
source "${BASH_SOURCE%/*}/../istio-helpers.sh"
axis=policy culprit=AuthorizationPolicy/api-key headers=("x-api-key: old-s3cr3t") status=403
fault() { istio AuthorizationPolicy api-key "$ON_WEB, rules: [{when: [{key: 'request.headers[x-api-key]', values: [new-s3cr3t]}]}]"; }
