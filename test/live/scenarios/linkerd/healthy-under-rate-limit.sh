# Steady traffic, far below the rate limit.
source "${BASH_SOURCE%/*}/../helpers.sh"
fault() {
  server web web "accessPolicy: all-unauthenticated"
  apply <<<"{apiVersion: policy.linkerd.io/v1alpha1, kind: HTTPLocalRateLimitPolicy, metadata: {name: web},
    spec: {targetRef: {$WEB_SERVER}, total: {requestsPerSecond: 1000}, identity: {requestsPerSecond: 500}}}"
  keep_calling "$url"
}
symptom() { [[ $(k get httplocalratelimitpolicy web -o jsonpath='{.status.conditions[0].status}') == True ]] && always 200; }
