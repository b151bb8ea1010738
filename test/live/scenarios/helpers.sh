# Helpers for this project's scenarios, on top of the lab's own. Sourcing this file makes `pair` the base.

WEB_PARENT="group: core, kind: Service, name: web, port: 80"
WEB_SERVER="group: policy.linkerd.io, kind: Server, name: web"
WEB_FQDN=web.$ns.svc.cluster.local
SLOW_ROUTE="{name: slow, condition: {pathRegex: /delay/.*}, timeout: 100ms}"

# pair [CLIENT_ANNOTATIONS [WEB_ANNOTATIONS]]: one caller, and one pod behind Service web.
pair() {
  workload client client "" "${1:-}"
  workload web web "" "${2:-}"
  service web "app: web"
}
base() { pair; }

# statefulset NAME: one pod, NAME-0, behind a headless Service of the same name.
statefulset() {
  apply <<YAML
{apiVersion: v1, kind: Service, metadata: {name: $1}, spec: {clusterIP: None, selector: {app: $1}, ports: [{name: http, port: 8080}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: $1}
spec:
  serviceName: $1
  selector: {matchLabels: {app: $1}}
  template:
    metadata: {labels: {app: $1}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: lab.local/app:1
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, timeoutSeconds: 5}
YAML
  k rollout status "statefulset/$1" --timeout=3m >/dev/null
}

# port_server NAME PORT [MORE]: a Server for any port of the web pods.
port_server() { apply <<<"{apiVersion: policy.linkerd.io/v1beta3, kind: Server, metadata: {name: $1}, spec: {podSelector: {matchLabels: {app: web}}, port: $2, ${3:-}}}"; }

# grpc_route NAME PARENT METHOD: a GRPCRoute for one method of lab.Echo.
grpc_route() {
  apply <<<"{apiVersion: gateway.networking.k8s.io/v1, kind: GRPCRoute, metadata: {name: $1},
    spec: {parentRefs: [{$2}], rules: [{matches: [{method: {service: lab.Echo, method: $3}}]}]}}"
}

gives() { [[ $(send) =~ ^($1)$ ]]; }
accepted() { [[ $(k get "$1" -o jsonpath='{.status.parents[*].conditions[?(@.type=="Accepted")].status}') == True ]]; }
no_ready_endpoint() { [[ $(k get endpointslices -l "kubernetes.io/service-name=$1" -o jsonpath='{..conditions.ready}') != *true* ]]; }
proxy_logged() { [[ $(k logs "$1" -c linkerd-proxy) == *"$2"* ]]; }

# A proxy keeps its choice between profile and policy until the destination has had no connection for 5 s.
go_idle() { sleep 7; }

# in_background WORKLOAD SCRIPT: repeat a shell script in a pod, for ten minutes at most.
in_background() { k exec "$1" -c app -- sh -c "setsid timeout 600 sh -c 'while :; do $2; done' >/dev/null 2>&1 &"; }

# hangs: the call has no answer after 5 s, which is longer than failfast takes. 28 is curl's exit code for a timeout.
hangs() { [[ $(in_caller curl -s -m 5 -o /dev/null -w '%{exitcode}' "$url") == 28 ]]; }
