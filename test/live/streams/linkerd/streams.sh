# Something for each of Linkerd's streams to show. Service web is plain, books has a ServiceProfile, and shop has routes.
base() {
  workload client client
  workload web web
  for name in web books books-v2 shop flawed; do service "$name" "app: web"; done
  service empty "app: nothing"
}
fault() {
  local domain=$ns.svc.cluster.local
  profile "books.$domain" "
    routes: [
      {name: list, condition: {method: GET, pathRegex: /books}, isRetryable: true, timeout: 300ms,
        responseClasses: [{condition: {status: {min: 500, max: 599}}, isFailure: true}, {condition: {not: {status: {min: 200, max: 404}}}}]},
      {name: rest, condition: {any: [{method: POST}, {pathRegex: '/status/.*'}]}, isRetryable: true}],
    retryBudget: {retryRatio: 0.3, minRetriesPerSecond: 5, ttl: 15s},
    dstOverrides: [{authority: web.$domain, weight: 750m}, {authority: books-v2.$domain, weight: 250m}]"
  profile "flawed.$domain" "
    routes: [{name: ahead, condition: {method: GET, pathRegex: '/(?=x)'}, responseClasses: [{condition: {status: {min: 500}}, isFailure: true}]}],
    retryBudget: {retryRatio: 0.2, minRetriesPerSecond: 10, ttl: 5m}"
  route shop "name: shop, kind: Service, group: core, port: 80" "
    {matches: [{path: {value: /books}, method: GET}], timeouts: {request: 2s},
      backendRefs: [{name: web, port: 80, weight: 9}, {name: books-v2, port: 80, weight: 1}]},
    {matches: [{headers: [{name: authorization, value: s3cr3t}]}],
      filters: [{type: RequestHeaderModifier, requestHeaderModifier: {add: [{name: x-key, value: s3cr3t}]}}]}"
  k annotate svc/shop retry.linkerd.io/http=5xx retry.linkerd.io/limit=2 >/dev/null
  server web web
  local server="group: policy.linkerd.io, kind: Server, name: web"
  route open "$server" "{matches: [{path: {value: /}}]}"
  route admin "$server" "{matches: [{path: {value: /admin}}]}"
  route health "$server" "{matches: [{path: {type: Exact, value: /healthz}}]}"
  identities callers client
  identities admins admin
  allow callers "group: gateway.networking.k8s.io, kind: HTTPRoute, name: open" callers
  allow admins "group: gateway.networking.k8s.io, kind: HTTPRoute, name: admin" admins
  apply <<YAML
{apiVersion: policy.linkerd.io/v1alpha1, kind: AuthorizationPolicy, metadata: {name: health},
  spec: {targetRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: health}, requiredAuthenticationRefs: []}}
---
{apiVersion: policy.linkerd.io/v1alpha1, kind: HTTPLocalRateLimitPolicy, metadata: {name: web},
  spec: {targetRef: {$server}, total: {requestsPerSecond: 100}, identity: {requestsPerSecond: 50}}}
YAML
}
symptom() { [[ $(send) == 200 && $(url=http://web/admin send) == 403 ]]; }
