import { describe, expect, test } from "vitest";
import { manifestsOf } from "../../support/manifests.js";

const GATEWAY = "gateway.networking.k8s.io/v1";
const NETWORKING = "networking.istio.io/v1";
const POLICY = "policy.linkerd.io/v1alpha1";
const SECURITY = "security.istio.io/v1";

const judged = (type: string, spec: string, metadata = "name: a") => {
  const [apiVersion, kind] = type.split(" ");
  return manifestsOf(`apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: {${metadata}}\nspec: ${spec}`)[0];
};
/** "LAYER FIELD", and " -> CORRECTION" where there is one. */
const faultsOf = (...parts: Parameters<typeof judged>) =>
  judged(...parts).faults.map(
    ({ layer, field, correction }) => `${layer} ${field}${correction ? ` -> ${correction}` : ""}`,
  );

const route = (more: string) => `{routes: [{name: a, condition: {method: GET}, ${more}}]}`;
const condition = (match: string) => `{routes: [{name: a, condition: ${match}}]}`;
const http = (rule: string) => `{hosts: [web], http: [{route: [{destination: {host: web}}], ${rule}}]}`;
const linkerdRule = (rule: string) => `{parentRefs: [{group: core, kind: Service, name: web}], rules: [${rule}]}`;
const SERVER = "{group: policy.linkerd.io, kind: Server, name: web}";

/** By type: a spec, and every fault that it has. */
const CASES: Record<string, [string, ...string[]][]> = {
  "linkerd.io/v1alpha2 ServiceProfile": [
    [route("timeout: 5 seconds"), "validator spec.routes[0].timeout -> 5s"],
    [route("timeout: 1d"), "validator spec.routes[0].timeout -> 24h"],
    [route("timeout: '5'"), "validator spec.routes[0].timeout"],
    [route("timeout: 5"), "schema spec.routes[0].timeout"],
    [route("timeout: -1s")],
    [
      route("isRetryable: 'true', timout: 1s"),
      "schema spec.routes[0].isRetryable -> true",
      "unknown-field spec.routes[0].timout -> timeout",
    ],
    ["{routes: [{name: a, conditon: {method: GET}}]}", "unknown-field spec.routes[0].conditon -> condition"],
    [condition("{}"), "validator spec.routes[0].condition"],
    [condition("{pathregex: /a}"), "unknown-field spec.routes[0].condition.pathregex -> pathRegex"],
    [condition("{all: [{pathregex: /a, method: 5}]}")],
    [
      condition("{any: [{pathRegx: /a}, {}]}"),
      "validator spec.routes[0].condition.any[0].pathRegx -> pathRegex",
      "validator spec.routes[0].condition.any[1]",
    ],
    [condition("{not: {method: GET}}"), "schema spec.routes[0].condition.not -> all: [{not: …}]"],
    [condition("{not: [{method: GET}]}"), "validator spec.routes[0].condition.not -> all: [{not: …}]"],
    [
      route("responseClasses: [{condition: {status: {min: 500, max: 400}}}]"),
      "validator spec.routes[0].responseClasses[0].condition.status.max",
    ],
    [
      "{retryBudget: {retryRatio: -1, ttl: ten}}",
      "schema spec.retryBudget.minRetriesPerSecond",
      "validator spec.retryBudget.retryRatio",
      "validator spec.retryBudget.ttl",
    ],
    ["{dstOverrides: [{authority: a, weight: 0.5}]}", 'schema spec.dstOverrides[0].weight -> "0.5"'],
    ["{opaquePorts: ['25']}", "validator spec.opaquePorts"],
  ],
  "policy.linkerd.io/v1beta3 Server": [
    [
      "{podSelector: {}, port: 80, proxyProtocol: http1, accessPolicy: Deny}",
      "validator spec.proxyProtocol -> HTTP/1",
      "validator spec.accessPolicy -> deny",
    ],
    [
      "{podSelector: {matchLabels: {version: 2}}, port: 0}",
      "validator spec.port",
      'validator spec.podSelector.matchLabels.version -> "2"',
    ],
    ["{port: 80}", "schema spec"],
  ],
  "policy.linkerd.io/v1beta1 Server": [
    ["{podSelector: {}, port: 80, accessPolicy: deny}", "unknown-field spec.accessPolicy"],
  ],
  [`${POLICY} AuthorizationPolicy`]: [
    [
      "{targetRef: {kind: Server, name: a}, requiredAuthenticationRefs: []}",
      "validator spec.targetRef.group -> policy.linkerd.io",
    ],
    ["{targetRef: {kind: Namespace, name: other}, requiredAuthenticationRefs: []}", "validator spec.targetRef.name"],
    [
      `{targetRef: ${SERVER}, requiredAuthenticationRefs: [{kind: ServiceAccount, name: a}, {kind: ServiceAccount, name: b}]}`,
      "validator spec.requiredAuthenticationRefs[1]",
    ],
  ],
  [`${POLICY} MeshTLSAuthentication`]: [
    ["{identities: ['*', 'web.*.local', 'spiffe://a/b']}", "validator spec.identities[1]"],
  ],
  [`${POLICY} NetworkAuthentication`]: [
    [
      "{networks: [{cidr: 10.0.0.0/33}, {cidr: 10.0.0.0/8, except: [11.0.0.0/16, 10.1.0.0/16]}]}",
      "validator spec.networks[0].cidr",
      "validator spec.networks[1].except[0]",
    ],
  ],
  [`${POLICY} HTTPLocalRateLimitPolicy`]: [
    [
      `{targetRef: ${SERVER}, total: {requestsPerSecond: 5}, identity: {requestsPerSecond: 6}}`,
      "validator spec.identity.requestsPerSecond",
    ],
  ],
  [`${GATEWAY} HTTPRoute`]: [
    [linkerdRule("{backendRefs: [{name: web}]}"), "schema spec.rules[0].backendRefs[0].port"],
    [
      linkerdRule("{matches: [{method: get, path: {value: books}}]}"),
      "schema spec.rules[0].matches[0].method -> GET",
      "schema spec.rules[0].matches[0].path.value -> /books",
    ],
    [linkerdRule("{timeouts: {request: 1.5s}}"), "schema spec.rules[0].timeouts.request -> 1500ms"],
    [linkerdRule("{filters: [{type: URLRewrite}]}"), "schema spec.rules[0].filters[0].urlRewrite"],
    [
      linkerdRule("{matches: [{path: {type: RegularExpression, value: '/{id}'}}]}"),
      "validator spec.rules[0].matches[0].path.value",
    ],
    // Only Linkerd's validator refuses this regex, and nothing says that the route is for Linkerd.
    ["{parentRefs: [{name: edge}], rules: [{matches: [{path: {type: RegularExpression, value: '/{id}'}}]}]}"],
  ],
  [`${NETWORKING} VirtualService`]: [
    [http("timeout: 0s"), "schema spec.http[0].timeout"],
    [http("timeout: 2 min"), "schema spec.http[0].timeout -> 2m"],
    [http("match: [{uri: {regex: '*/a'}}]"), "validator spec.http[0].match[0].uri.regex -> .*/a"],
    [http("match: [{uri: {exact: /a, prefix: /a}}]"), "schema spec.http[0].match[0].uri.prefix"],
    [http("retries: {attempts: 2, retryOn: '5xx, reset'}"), "validator spec.http[0].retries.retryOn -> 5xx,reset"],
    [http("redirect: {uri: /a}"), "validator spec.http[0].route"],
    [
      "{hosts: web, tcp: [{route: [{destination: {host: 'http://web:80'}}]}]}",
      'schema spec.hosts -> ["web"]',
      "validator spec.tcp[0].route[0].destination.host -> web",
    ],
    [
      "{hosts: ['*'], http: [{route: [{destination: {host: a}}, {destination: {host: b}}]}]}",
      "validator spec.hosts[0]",
      "validator spec.http[0].route",
    ],
    ["{hosts: [web], http: [{route: [{destination: {host: a}, weight: 70}, {destination: {host: b}, weight: 70}]}]}"],
  ],
  [`${NETWORKING} DestinationRule`]: [
    ["{host: web, trafficPolicy: {tls: {mode: ISTIO-MUTUAL}}}", "schema spec.trafficPolicy.tls.mode -> ISTIO_MUTUAL"],
    [
      "{host: web, subsets: [{name: v1.0}, {name: a}, {name: a}]}",
      "validator spec.subsets[2].name",
      "validator spec.subsets[0].name -> v1-0",
    ],
  ],
  [`${NETWORKING} Gateway`]: [
    [
      "{servers: [{port: {number: 443, name: a, protocol: HTTPS}, hosts: [web]}]}",
      "validator spec.servers[0].hosts[0]",
      "validator spec.servers[0]",
    ],
  ],
  [`${NETWORKING} ServiceEntry`]: [["{hosts: ['*.example.org'], resolution: DNS}", "validator spec.hosts[0]"]],
  [`${NETWORKING} Sidecar`]: [["{egress: [{hosts: [web.shop]}]}", "validator spec.egress[0].hosts[0] -> */web.shop"]],
  "networking.istio.io/v1alpha3 EnvoyFilter": [
    [
      "{configPatches: [{applyTo: CLUSTER, match: {listener: {}}, patch: {operation: MERGE}}]}",
      "validator spec.configPatches[0].patch.value",
      "validator spec.configPatches[0].match.listener",
    ],
  ],
  [`${SECURITY} AuthorizationPolicy`]: [
    ["{action: DENY}", "validator spec.rules -> [{}]"],
    ["{rules: [{to: [{operation: {ports: [80]}}]}]}", 'schema spec.rules[0].to[0].operation.ports[0] -> "80"'],
    [
      "{rules: [{when: [{key: request.headers.x-a, values: [b]}]}]}",
      "validator spec.rules[0].when[0].key -> request.headers[x-a]",
    ],
  ],
  [`${SECURITY} PeerAuthentication`]: [["{portLevelMtls: {80: {mode: DISABLE}}}", "schema spec.portLevelMtls"]],
};

describe.each(Object.entries(CASES))("%s", (type, cases) => {
  test.each(cases.map(([spec, ...faults]) => ({ spec, faults })))("$spec", ({ spec, faults }) => {
    expect(faultsOf(type, spec)).toEqual(faults);
  });
});

test.each([
  ["linkerd.io/v1 ServiceProfile", "version apiVersion -> linkerd.io/v1alpha2"],
  ["Linkerd.io/v1alpha2 ServiceProfile", "version apiVersion -> linkerd.io/v1alpha2"],
  ["v1alpha2 ServiceProfile", "version apiVersion -> linkerd.io/v1alpha2"],
  ["linkerd.io ServiceProfile", "version apiVersion -> linkerd.io/v1alpha2"],
  ["policy.linkerd.io/v1alpha2 ServiceProfile", "version apiVersion -> linkerd.io/v1alpha2"],
  ["linkerd.io/v1alpha2 Serviceprofile", "version kind -> ServiceProfile"],
  ["networking.istio.io/v1 PeerAuthentication", "version apiVersion -> security.istio.io/v1"],
  ["secuirty.istio.io/v1beta1 PeerAuthentication", "version apiVersion -> security.istio.io/v1beta1"],
  ["networking.istio.io/v1 EnvoyFilter", "version apiVersion -> networking.istio.io/v1alpha3"],
  ["gateway.networking.k8s.io/v1 HttpRoute", "version kind -> HTTPRoute"],
  ["extensions/v1beta1 Deployment", "version apiVersion -> apps/v1"],
])("%s is not served, and has no object", (type, fault) => {
  expect(faultsOf(type, "{}")).toEqual([fault]);
  expect(judged(type, "{}").object).toBeUndefined();
});

test.each([
  "gateway.solo.io/v1 VirtualService",
  "batch.volcano.sh/v1alpha1 Job",
  "multicluster.linkerd.io/v1alpha3 Link",
  "gateway.networking.k8s.io/v1alpha2 UDPRoute",
])("%s is another kind, and is not judged", (type) =>
  expect(judged(type, "{a: 1}")).toMatchObject({ isChecked: false, faults: [] }),
);

test.each([
  ["name: Web_1", "schema metadata.name -> web-1"],
  ["namespace: shop", "schema metadata.name"],
  ["name: a, label: {}", "unknown-field metadata.label -> labels"],
  ["name: a, labels: {a: b c}", "schema metadata.labels.a"],
  ["name: a, annotations: {retry.linkerd.io/limit: 2}", 'schema metadata.annotations["retry.linkerd.io/limit"] -> "2"'],
  [
    "name: a, annotations: {timeout.linkerd.io/request: 1m30s}",
    'validator metadata.annotations["timeout.linkerd.io/request"] -> 90s',
  ],
  [
    "name: a, annotations: {retry.linkerd.io/http: '500, 503'}",
    'validator metadata.annotations["retry.linkerd.io/http"] -> 500,503',
  ],
])("a route's metadata {%s}", (metadata, fault) => {
  expect(faultsOf(`${GATEWAY} HTTPRoute`, linkerdRule("{}"), metadata)).toEqual([fault]);
});

test("a misplaced field is told where it belongs", () => {
  const problemOf = (spec) => judged("linkerd.io/v1alpha2 ServiceProfile", spec).faults[0].problem;
  expect(problemOf(condition("{method: GET, timeout: 1s}"))).toBe("is misplaced: it belongs one level further out");
  expect(problemOf(route("pathRegex: /a"))).toBe("is misplaced: it belongs inside condition");
});

test("an object that a model could throw on is not kept, and one with a bad value is", () => {
  const objectOf = (spec) => judged("linkerd.io/v1alpha2 ServiceProfile", spec).object;
  for (const spec of ["{routes: [null]}", "{routes: {a: 1}}", condition("{all: [{any: [null]}]}")])
    expect(objectOf(spec)).toBeUndefined();
  expect(objectOf(route("timeout: soon")).spec.routes[0].timeout).toBe("soon");
  expect(objectOf(condition("{all: [{PathRegex: /a}]}")).spec.routes[0].condition).toEqual({
    all: [{ pathRegex: "/a" }],
  });
});
