# Helpers for this project's Istio scenarios. Sourcing this file makes `pair` the base.
source "${BASH_SOURCE%/*}/helpers.sh"

ON_WEB="selector: {matchLabels: {app: web}}"
TO_WEB="route: [{destination: {host: web}}]"
SUBSET_V1="subsets: [{name: v1, labels: {version: v1}}]"
TO_V1="route: [{destination: {host: $WEB_FQDN, subset: v1}}]"
CLIENT_PRINCIPAL=cluster.local/ns/$ns/sa/client
TYPE=type.googleapis.com/envoy.extensions
GATEWAY_API=crd/httproutes.gateway.networking.k8s.io

# versioned: as `pair`, with a version label on the web pod.
versioned() {
  workload client client
  workload web web "version: v1"
  service web "app: web"
}

# apart: as `versioned`, with the caller in a namespace of its own. Set from_ns to "$ns-front" and call $WEB_FQDN.
apart() {
  namespace "$from_ns"
  ns=$from_ns workload client client
  workload web web "version: v1"
  service web "app: web"
  ns=$from_ns ready
}

# plain_web: as `pair`, with no proxy in the web pod.
plain_web() {
  workload client client
  unmeshed web
  service web "app: web"
}

# plain_caller: as `pair`, with no proxy in the caller.
plain_caller() {
  unmeshed client
  workload web web
  service web "app: web"
}

# A call that worked before a change proves nothing until the change has been pushed.
pushed() { sleep 3; }
# steady: the call gives its status three times in a row. An open connection serves one more request under old rules.
steady() { gives "$status" && gives "$status" && gives "$status"; }
symptom() { steady; }

envoy_admin() { in_caller curl -s -m 5 "localhost:15000/$1"; }
# holds TEXT: it is in the config of the caller's Envoy.
holds() { [[ $(envoy_admin config_dump) == *"$1"* ]]; }
web_ip() { k get pod -l app=web -o jsonpath='{.items[0].status.podIP}'; }

# filter NAME APP PATCHES: an EnvoyFilter for one workload.
filter() { istio EnvoyFilter "$1" "workloadSelector: {labels: {app: $2}}, configPatches: [$3]" 2>/dev/null; }

# Each of these prints one patch. The first three merge a value into the caller's config for Service web.
cluster_patch() { echo "{applyTo: CLUSTER, match: {context: SIDECAR_OUTBOUND, cluster: {service: $WEB_FQDN}}, patch: {operation: MERGE, value: {$1}}}"; }
host_patch() { echo "{applyTo: VIRTUAL_HOST, match: {context: SIDECAR_OUTBOUND, routeConfiguration: {vhost: {name: '$WEB_FQDN:80'}}}, patch: {operation: MERGE, value: {$1}}}"; }
route_patch() { echo "{applyTo: HTTP_ROUTE, match: {context: SIDECAR_OUTBOUND, routeConfiguration: {vhost: {name: '$WEB_FQDN:80'}}}, patch: {operation: ${2:-MERGE}, value: {$1}}}"; }
# http_filter_patch CONTEXT NAME TYPED_CONFIG: an HTTP filter, just before the router.
http_filter_patch() {
  echo "{applyTo: HTTP_FILTER, match: {context: $1,
    listener: {filterChain: {filter: {name: envoy.filters.network.http_connection_manager, subFilter: {name: envoy.filters.http.router}}}}},
    patch: {operation: INSERT_BEFORE, value: {name: $2, typed_config: {$3}}}}"
}
lua_patch() { http_filter_patch "$1" "$2" "'@type': $TYPE.filters.http.lua.v3.Lua, default_source_code: {inline_string: '$3'}"; }

# rate_limit TOKENS: the web pods take that many calls in ten minutes.
rate_limit() {
  local always="{default_value: {numerator: 100, denominator: HUNDRED}, runtime_key: limit}"
  filter rate-limit web "$(http_filter_patch SIDECAR_INBOUND envoy.filters.http.local_ratelimit "'@type': type.googleapis.com/udpa.type.v1.TypedStruct,
    type_url: $TYPE.filters.http.local_ratelimit.v3.LocalRateLimit, value: {stat_prefix: http_local_rate_limiter,
      token_bucket: {max_tokens: $1, tokens_per_fill: $1, fill_interval: 600s}, filter_enabled: $always, filter_enforced: $always}")"
}

# edge: a gateway of the scenario's own behind Service edge, a web pod, and a caller from outside the mesh.
edge() {
  plain_caller
  apply <<YAML
apiVersion: apps/v1
kind: Deployment
metadata: {name: edge}
spec:
  selector: {matchLabels: {app: edge}}
  template:
    metadata: {labels: {app: edge, istio: $ns}, annotations: {inject.istio.io/templates: gateway}}
    spec: {terminationGracePeriodSeconds: 1, containers: [{name: istio-proxy, image: auto, imagePullPolicy: IfNotPresent}]}
YAML
  service edge "app: edge" "name: http, port: 80, targetPort: 8080}, {name: https, port: 443, targetPort: 8443"
  k create role secrets --verb=get,list,watch --resource=secrets >/dev/null
  k create rolebinding secrets --role=secrets "--serviceaccount=$ns:default" >/dev/null
}
SHOP_HOST=$ns.example.com
HTTP_PORT="port: {number: 80, name: http, protocol: HTTP}"
HTTPS_PORT="port: {number: 443, name: https, protocol: HTTPS}"
# gateway NAME SERVERS [SELECTOR]
gateway() { istio Gateway "$1" "selector: {istio: ${3:-$ns}}, servers: [$2]"; }
# expose [SELECTOR]: Service web, on a gateway's port 80 as $SHOP_HOST.
expose() {
  gateway public "{$HTTP_PORT, hosts: [$SHOP_HOST]}" "${1:-}"
  istio VirtualService web "hosts: [$SHOP_HOST], gateways: [public], http: [{$TO_WEB}]"
}
through_edge() {
  url=http://edge/ headers=("Host: $SHOP_HOST")
  base() { edge; }
}
tls_secret() { k create secret tls "$1" --cert "$LAB_STATE/pki/apiserver.crt" --key "$LAB_STATE/pki/apiserver.key" >/dev/null; }

base64url() { base64 -w0 | tr '+/' '-_' | tr -d =; }
JWT_KEY=s3cr3t-s3cr3t-s3cr3t-s3cr3t-s3cr3t
# jwt KEY [EXPIRY]: a token for alice from https://login.example.com.
jwt() {
  local signed
  signed=$(printf '{"alg":"HS256","typ":"JWT"}' | base64url).$(printf '{"iss":"https://login.example.com","sub":"alice","exp":%s}' "${2:-4102444800}" | base64url)
  echo "$signed.$(printf %s "$signed" | openssl dgst -sha256 -hmac "$1" -binary | base64url)"
}
require_jwt() {
  istio RequestAuthentication login "$ON_WEB, jwtRules: [{issuer: 'https://login.example.com',
    jwks: '{\"keys\": [{\"kty\": \"oct\", \"alg\": \"HS256\", \"k\": \"$(printf %s "$JWT_KEY" | base64url)\"}]}'}]"
  istio AuthorizationPolicy signed-in "$ON_WEB, rules: [{from: [{source: {requestPrincipals: ['https://login.example.com/*']}}]}]"
}

# forgotten: istiod's sync state lists the caller, with no rejection.
forgotten() {
  local row
  row=$(istioctl proxy-status -v 1 2>/dev/null | grep "^client-.*\.$ns ") && [[ $row != *ERROR* ]]
}

# outside: a server that the mesh does not know, which the caller resolves as api.example.com.
outside() {
  unmeshed web
  ready
  workload client client
  k patch deploy/client -p "{\"spec\": {\"template\": {\"spec\": {\"hostAliases\": [{\"ip\": \"$(web_ip)\", \"hostnames\": [\"api.example.com\"]}]}}}}" >/dev/null
  ready
  retry one_pod client
}
one_pod() { (($(k get pod -l "app=$1" -o name | wc -l) == 1)); }
restart() { k delete pod -l "app=$1" >/dev/null; }

# isolate APP: its pod can no longer reach istiod. The rule is in the pod's own network, and goes with it.
isolate() {
  local node=(nsenter -t "$(init_pid)" -m -n -p) id pid
  id=$(k get pod -l "app=$1" -o jsonpath='{.items[0].status.containerStatuses[0].containerID}')
  pid=$("${node[@]}" ctr -n k8s.io tasks ls | awk -v id="${id#*://}" '$1 == id {print $2}')
  "${node[@]}" nsenter -t "$pid" -n iptables -I OUTPUT -p tcp --dport 15012 -j REJECT --reject-with tcp-reset
}

API_GATEWAY=crd/gateways.gateway.networking.k8s.io
# through_api_gateway: as `through_edge`, for the gateway that istiod makes for a Gateway API Gateway named public.
through_api_gateway() {
  needs=$API_GATEWAY url=http://public-istio/ headers=("Host: $SHOP_HOST")
  base() { plain_caller; }
}
# api_gateway LISTENERS
api_gateway() {
  apply <<<"{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: public, annotations: {networking.istio.io/service-type: ClusterIP}},
    spec: {gatewayClassName: istio, listeners: [$1]}}"
  retry k get deploy/public-istio >/dev/null 2>&1
  ready
}
HTTP_LISTENER="name: http, port: 80, protocol: HTTP"
BACKEND_WEB="backendRefs: [{name: web, port: 80}]"
# through_ingress: a call to the shared ingress gateway, which the tenant cannot read.
through_ingress() { url=http://istio-ingressgateway.istio-system/ headers=("Host: $SHOP_HOST"); }
# by_https: as `through_edge`, with TLS for the name edge.$ns.
by_https() {
  through_edge
  url=https://edge.$ns/ headers=()
}
