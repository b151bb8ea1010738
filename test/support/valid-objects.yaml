# One valid object or more of each checked kind. They are the seeds of mutations, and of the benchmark.
apiVersion: linkerd.io/v1alpha2
kind: ServiceProfile
metadata: { name: web.shop.svc.cluster.local }
spec:
  routes:
    - name: books
      condition: { method: GET, pathRegex: "/books/[^/]*" }
      timeout: 300ms
      isRetryable: true
      responseClasses:
        - { condition: { status: { min: 500, max: 599 } }, isFailure: true }
    - name: writes
      condition:
        all: [{ pathRegex: /orders }, { not: { method: GET } }]
  retryBudget: { retryRatio: 0.2, minRetriesPerSecond: 10, ttl: 10s }
  dstOverrides:
    - { authority: "web.shop.svc.cluster.local:80", weight: 900m }
---
apiVersion: policy.linkerd.io/v1beta3
kind: Server
metadata: { name: web, labels: { app: web } }
spec:
  podSelector:
    matchLabels: { app: web }
    matchExpressions: [{ key: tier, operator: NotIn, values: [test] }]
  port: 8080
  proxyProtocol: HTTP/1
  accessPolicy: deny
---
apiVersion: policy.linkerd.io/v1beta1
kind: Server
metadata: { name: admin }
spec: { podSelector: { matchLabels: { app: web } }, port: admin }
---
apiVersion: policy.linkerd.io/v1alpha1
kind: AuthorizationPolicy
metadata: { name: callers }
spec:
  targetRef: { group: policy.linkerd.io, kind: Server, name: web }
  requiredAuthenticationRefs:
    - { group: policy.linkerd.io, kind: MeshTLSAuthentication, name: callers }
    - { group: policy.linkerd.io, kind: NetworkAuthentication, name: inside }
---
apiVersion: policy.linkerd.io/v1alpha1
kind: MeshTLSAuthentication
metadata: { name: callers }
spec:
  identities: ["*.shop.serviceaccount.identity.linkerd.cluster.local", "spiffe://example.org/vm/1"]
---
apiVersion: policy.linkerd.io/v1alpha1
kind: MeshTLSAuthentication
metadata: { name: accounts }
spec:
  identityRefs: [{ kind: ServiceAccount, name: client, namespace: shop }, { kind: Namespace, name: shop }]
---
apiVersion: policy.linkerd.io/v1alpha1
kind: NetworkAuthentication
metadata: { name: inside }
spec:
  networks: [{ cidr: 10.0.0.0/8, except: [10.1.0.0/16] }, { cidr: "fd00::/8" }]
---
apiVersion: policy.linkerd.io/v1beta1
kind: ServerAuthorization
metadata: { name: admin }
spec:
  server: { name: admin }
  client:
    networks: [{ cidr: 0.0.0.0/0 }]
    meshTLS: { identities: ["*"], serviceAccounts: [{ name: client, namespace: shop }] }
---
apiVersion: policy.linkerd.io/v1alpha1
kind: HTTPLocalRateLimitPolicy
metadata: { name: web }
spec:
  targetRef: { group: policy.linkerd.io, kind: Server, name: web }
  total: { requestsPerSecond: 100 }
  identity: { requestsPerSecond: 20 }
  overrides: [{ requestsPerSecond: 50, clientRefs: [{ kind: ServiceAccount, name: client }] }]
---
apiVersion: policy.linkerd.io/v1alpha1
kind: EgressNetwork
metadata: { name: outside }
spec: { trafficPolicy: Allow, networks: [{ cidr: 192.0.2.0/24 }] }
---
apiVersion: policy.linkerd.io/v1beta3
kind: HTTPRoute
metadata: { name: own, annotations: { timeout.linkerd.io/request: 5s } }
spec:
  parentRefs: [{ group: core, kind: Service, name: web, port: 80 }]
  rules:
    - matches: [{ path: { type: PathPrefix, value: /old }, queryParams: [{ name: v, value: "1" }] }]
      filters:
        [
          {
            type: RequestRedirect,
            requestRedirect: { statusCode: 301, path: { type: ReplaceFullPath, replaceFullPath: /new } },
          },
        ]
    - backendRefs: [{ name: web, port: 80 }]
      timeouts: { request: 10s, backendRequest: 2s }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: books, annotations: { retry.linkerd.io/http: 5xx, retry.linkerd.io/limit: "2" } }
spec:
  parentRefs: [{ group: "", kind: Service, name: web, port: 80 }]
  hostnames: [web.example.org]
  rules:
    - matches:
        - path: { type: RegularExpression, value: "/books/[0-9]+" }
          method: GET
          headers: [{ name: x-canary, value: "1" }]
        - path: { value: /authors }
      filters:
        [
          {
            type: RequestHeaderModifier,
            requestHeaderModifier: { set: [{ name: x-from, value: mesh }], remove: [x-debug] },
          },
        ]
      backendRefs: [{ name: web, port: 80, weight: 90 }, { name: web, port: 80, weight: 10 }]
      timeouts: { request: 10s, backendRequest: 2s }
    - backendRefs: [{ name: web, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: { name: list }
spec:
  parentRefs: [{ group: core, kind: Service, name: web, port: 9090 }]
  rules:
    - matches: [{ method: { service: shop.Books, method: List } }]
      backendRefs: [{ name: web, port: 9090 }]
---
apiVersion: gateway.networking.k8s.io/v1alpha2
kind: TLSRoute
metadata: { name: outside }
spec:
  parentRefs: [{ group: policy.linkerd.io, kind: EgressNetwork, name: outside, port: 443 }]
  hostnames: [api.example.org]
  rules: [{ backendRefs: [{ group: policy.linkerd.io, kind: EgressNetwork, name: outside }] }]
---
apiVersion: gateway.networking.k8s.io/v1alpha2
kind: TCPRoute
metadata: { name: outside }
spec:
  parentRefs: [{ group: policy.linkerd.io, kind: EgressNetwork, name: outside, port: 5432 }]
  rules: [{ backendRefs: [{ group: policy.linkerd.io, kind: EgressNetwork, name: outside }] }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: web }
spec:
  hosts: [web]
  exportTo: ["."]
  http:
    - match:
        [
          {
            uri: { regex: "/books/[0-9]+" },
            headers: { x-canary: { exact: "1" } },
            sourceLabels: { app: client },
            port: 80,
          },
        ]
      rewrite: { uri: /book }
      fault: { abort: { httpStatus: 503, percentage: { value: 0.5 } }, delay: { fixedDelay: 1s } }
      route: [{ destination: { host: web, subset: v1, port: { number: 80 } } }]
    - match: [{ uri: { prefix: /old } }]
      redirect: { uri: /new, redirectCode: 308 }
    - route:
        - { destination: { host: web, subset: v1, port: { number: 80 } }, weight: 90 }
        - { destination: { host: web, subset: v2, port: { number: 80 } }, weight: 10 }
      retries: { attempts: 2, perTryTimeout: 2s, retryOn: "5xx,reset" }
      timeout: 10s
      headers: { request: { set: { x-from: mesh } } }
---
apiVersion: networking.istio.io/v1beta1
kind: VirtualService
metadata: { name: edge }
spec:
  hosts: [shop.example.org, "*.shop.example.org"]
  gateways: [edge]
  http: [{ directResponse: { status: 200 } }]
  tls: [{ match: [{ sniHosts: [shop.example.org] }], route: [{ destination: { host: web, port: { number: 80 } } }] }]
  tcp:
    [{ match: [{ destinationSubnets: [10.0.0.0/8] }], route: [{ destination: { host: web, port: { number: 80 } } }] }]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: web }
spec:
  host: web
  trafficPolicy:
    loadBalancer: { simple: LEAST_REQUEST }
    connectionPool: { tcp: { maxConnections: 100, connectTimeout: 1s, idleTimeout: 1h }, http: { maxRetries: 3 } }
    outlierDetection: { consecutive5xxErrors: 5, interval: 10s, maxEjectionPercent: 50 }
    portLevelSettings: [{ port: { number: 80 }, tls: { mode: ISTIO_MUTUAL } }]
  subsets: [{ name: v1, labels: { version: v1 } }, { name: v2, labels: { version: v2 } }]
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  selector: { istio: ingressgateway }
  servers:
    - { port: { number: 80, name: http, protocol: HTTP }, hosts: ["*"], tls: { httpsRedirect: true } }
    - {
        port: { number: 443, name: https, protocol: HTTPS },
        hosts: [./shop.example.org],
        tls: { mode: SIMPLE, credentialName: shop },
      }
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: { name: payments }
spec:
  hosts: [payments.example.org]
  addresses: [192.0.2.1]
  ports: [{ number: 443, name: tls, protocol: TLS }, { number: 80, name: http, protocol: HTTP }]
  resolution: STATIC
  endpoints: [{ address: 192.0.2.7, ports: { tls: 8443 } }]
---
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: { name: web }
spec:
  workloadSelector: { labels: { app: web } }
  ingress: [{ port: { number: 8080, name: http, protocol: HTTP }, defaultEndpoint: "127.0.0.1:8080" }]
  egress:
    - { port: { number: 443, name: tls, protocol: TLS }, hosts: ["*/payments.example.org"] }
    - hosts: [./*, istio-system/*]
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: buffer }
spec:
  workloadSelector: { labels: { app: web } }
  configPatches:
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        proxy: { proxyVersion: '^1\.\d+.*' }
        listener:
          filterChain:
            filter:
              { name: envoy.filters.network.http_connection_manager, subFilter: { name: envoy.filters.http.router } }
      patch:
        operation: INSERT_BEFORE
        value:
          name: envoy.filters.http.buffer
          typed_config:
            { "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer, max_request_bytes: 65536 }
    - applyTo: CLUSTER
      match: { cluster: { service: web.shop.svc.cluster.local } }
      patch: { operation: MERGE, value: { connect_timeout: 2s, lb_policy: RANDOM, respect_dns_ttl: true } }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: callers }
spec:
  selector: { matchLabels: { app: web } }
  action: ALLOW
  rules:
    - from: [{ source: { principals: [cluster.local/ns/shop/sa/client], ipBlocks: [10.0.0.0/8] } }]
      to: [{ operation: { methods: [GET], paths: [/books/*], ports: ["8080"] } }]
      when: [{ key: "request.headers[x-team]", values: [shop] }, { key: destination.port, notValues: ["9090"] }]
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: web }
spec:
  selector: { matchLabels: { app: web } }
  mtls: { mode: STRICT }
  portLevelMtls: { 9090: { mode: PERMISSIVE } }
---
apiVersion: security.istio.io/v1
kind: RequestAuthentication
metadata: { name: web }
spec:
  selector: { matchLabels: { app: web } }
  jwtRules: [{ issuer: "https://id.example.org", jwksUri: "https://id.example.org/keys", audiences: [shop] }]
---
apiVersion: telemetry.istio.io/v1
kind: Telemetry
metadata: { name: sampling }
spec:
  tracing: [{ randomSamplingPercentage: 10 }]
---
apiVersion: v1
kind: Service
metadata: { name: web, annotations: { config.linkerd.io/opaque-ports: "5432" } }
spec:
  selector: { app: web }
  ports: [{ name: http, port: 80, targetPort: 8080 }, { name: grpc, port: 9090 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web, version: v1 }, annotations: { linkerd.io/inject: enabled } }
    spec:
      containers:
        - name: app
          image: web:1
          env: [{ name: MODE, value: fast }]
          ports: [{ name: http, containerPort: 8080 }, { name: admin, containerPort: 9990 }]
