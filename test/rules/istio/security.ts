import { DAY_MS, HOUR_MS } from "../../../src/support/duration.js";
import { after, ask, declare, edit, recorded } from "../../support/istio-world.js";
import { error, healthy, instead, unknown, warning } from "../../support/world-cases.js";

const listOf = (plural: string) => new RegExp(`^list ${plural}\\.\\w+\\.istio\\.io `);
const deleted = (plural: string) => edit(listOf(plural), () => []);
const respec = (plural: string, name: string, change) =>
  edit(listOf(plural), (objects) => {
    for (const { metadata, spec } of objects) if (metadata.name === name) change(spec, metadata);
  });

const ON_WEB = { selector: { matchLabels: { app: "web" } } };
const CLIENT = "cluster.local/ns/NAMESPACE/sa/client";
const from = (source) => ({ from: [{ source }] });
const to = (operation) => ({ to: [{ operation }] });

/** The proxies admit nothing, and these are the rules of the policy that is declared. */
const allowing = (...rules) => [
  recorded("allow-selector-typo.tenant"),
  edit(listOf("authorizationpolicies"), (objects) =>
    objects
      .filter(({ metadata }) => metadata.name === "callers")
      .map((policy) => ({
        ...policy,
        spec: JSON.parse(JSON.stringify({ ...ON_WEB, rules }).replaceAll("NAMESPACE", policy.metadata.namespace)),
      })),
  ),
];
const beside = (name: string, spec, metadata?) => declare("AuthorizationPolicy", name, spec, metadata);
const CALLERS = "AuthorizationPolicy/callers spec.rules";

const withoutCaller = [
  ask((question) => delete question.from),
  // With a second workload that could be the caller, none is taken for granted.
  edit(/^list pods /, (pods) => {
    const client = structuredClone(pods.find(({ metadata }) => metadata.name.startsWith("client-")));
    if (client)
      pods.push({
        ...client,
        metadata: { ...client.metadata, name: "other", creationTimestamp: "2099", ownerReferences: [] },
      });
  }),
];

export const POLICY = {
  "request-not-allowed": [
    error("the rule has the Service's port", `${CALLERS}[0].to[0].operation.ports`, recorded("allow-wrong-port")),
    error("a tenant asks", `${CALLERS}[0].to[0].operation.ports`, recorded("allow-wrong-port.tenant")),
    error("the policy has no rules", CALLERS, ...allowing()),
    error(
      "a near miss stands beside a policy that allows nothing",
      `${CALLERS}[0].from[0].source.principals`,
      ...allowing(from({ principals: [`spiffe://${CLIENT}`] })),
      beside("default-deny", {}),
    ),
    error(
      "the only rule is for another call altogether",
      "AuthorizationPolicy/default-deny spec.rules",
      ...allowing({ ...from({ namespaces: ["monitoring"] }), ...to({ paths: ["/metrics"] }) }),
      beside("default-deny", {}),
    ),
    error(
      "one rule names the caller and misses twice, and another misses once",
      `${CALLERS}[1].to[0].operation.methods`,
      ...allowing(from({ namespaces: ["monitoring"] }), {
        ...from({ principals: [CLIENT] }),
        ...to({ methods: ["get"], paths: ["/books"] }),
      }),
    ),
    error(
      "the second of two sources has a slip",
      `${CALLERS}[0].from[1].source.principals`,
      ...allowing({ from: [{ source: { namespaces: ["monitoring"] } }, { source: { principals: [`${CLIENT}s`] } }] }),
    ),
    error(
      "the caller is excepted",
      `${CALLERS}[0].from[0].source.notPrincipals`,
      ...allowing(from({ notPrincipals: ["*/sa/client"] })),
    ),
    error(
      "a header is lacking",
      `${CALLERS}[0].when[0].values`,
      ...allowing({ when: [{ key: "request.headers[x-team]", values: ["*"] }] }),
    ),
    error(
      "the admitting policy misses the pods",
      "AuthorizationPolicy/callers spec.selector",
      recorded("allow-selector-typo"),
    ),
    error(
      "the admitting policy is a dry run",
      'AuthorizationPolicy/trial metadata.annotations["istio.io/dry-run"]',
      ...allowing(),
      beside("trial", { ...ON_WEB, rules: [{}] }, { annotations: { "istio.io/dry-run": "true" } }),
    ),
    error(
      "an admitting policy is another workload's",
      CALLERS,
      ...allowing(),
      beside("open", { selector: { matchLabels: { app: "client" } }, rules: [{}] }),
    ),
    error(
      "a token is wanted and its RequestAuthentication misses the pods",
      "RequestAuthentication/login spec.selector",
      ...allowing(from({ requestPrincipals: ["*"] })),
      declare("RequestAuthentication", "login", { selector: { matchLabels: { app: "wbe" } } }),
    ),
    healthy("a rule admits the call", recorded("healthy-jwt")),
  ],
  "request-denied": [
    error("one of several DENY rules matches", "AuthorizationPolicy/no-writes spec.rules[0]", recorded("deny-rule")),
    error(
      "an EnvoyFilter added the filter",
      "EnvoyFilter/guard spec.configPatches[0].patch.value.typed_config.rules.policies.root",
      recorded("patched-rbac"),
    ),
    instead(
      "policy-stale",
      "the policy has become a dry run",
      recorded("deny-rule.tenant"),
      respec("authorizationpolicies", "no-writes", (_, { annotations }) =>
        Object.assign(annotations, { "istio.io/dry-run": "true" }),
      ),
    ),
  ],
  "deny-widened": [
    error(
      "a rule for a method meets a TCP port",
      "AuthorizationPolicy/no-deletes spec.rules[0]",
      recorded("tcp-deny-widened"),
    ),
    instead(
      "request-denied",
      "the rule names that port",
      recorded("tcp-deny-widened.tenant"),
      respec("authorizationpolicies", "no-deletes", (spec) =>
        Object.assign(spec, { rules: [to({ ports: ["7000"] })] }),
      ),
    ),
  ],
  "provider-missing": [
    error("the provider is not defined", "AuthorizationPolicy/sso spec.provider.name", recorded("provider-missing")),
    instead(
      "policy-stale",
      "the policy is gone",
      recorded("provider-missing.tenant"),
      deleted("authorizationpolicies"),
    ),
  ],
  "caller-no-identity": [
    error(
      "the caller has no sidecar",
      'Deployment/legacy spec.template.metadata.labels["sidecar.istio.io/inject"]',
      recorded("unmeshed-caller"),
    ),
    instead("request-not-allowed", "the caller has its identity", recorded("allow-wrong-port")),
  ],
  "caller-unknown": [
    unknown("a policy asks who calls", "caller", recorded("identity-turned-off"), ...withoutCaller),
    healthy("no policy does", recorded("healthy-dry-run"), ...withoutCaller),
  ],
  "policy-stale": [
    error(
      "the denying policy is gone",
      "Deployment/web",
      recorded("allow-selector-typo.tenant"),
      deleted("authorizationpolicies"),
    ),
    error("the declared rule admits the call", "Deployment/web", ...allowing(to({ ports: ["8080"] }))),
    instead("request-denied", "the policy is still declared", recorded("deny-rule")),
  ],
  "token-refused": [
    error("the token has expired", "RequestAuthentication/login spec.jwtRules[0]", recorded("jwt-expired")),
    error(
      "istiod cannot fetch the keys",
      "RequestAuthentication/login spec.jwtRules[0].jwksUri",
      recorded("jwt-keys-unreachable"),
    ),
    healthy("the token is good", recorded("healthy-jwt")),
  ],
  "rate-limited": [
    error(
      "calls are turned away now",
      "EnvoyFilter/rate-limit spec.configPatches[0].patch.value.typed_config.value.token_bucket",
      recorded("rate-limited"),
    ),
    healthy("the limit is far off", recorded("app-429")),
    healthy("the application gave the 429", recorded("app-429.tenant")),
  ],
};

const MODE = "DestinationRule/web spec.trafficPolicy.tls.mode";

const withoutWebSecrets = edit(/^envoy-config .*web-/, (dump) => ({
  ...dump,
  resources: dump.resources.map((each) => (each.type === "sds" ? { ...each, body: {} } : each)),
}));

export const IDENTITY = {
  "mtls-required": [
    error("a DestinationRule turns TLS off", MODE, recorded("mtls-conflict")),
    error(
      "an exception names the Service's port",
      'PeerAuthentication/web spec.portLevelMtls["80"]',
      recorded("mtls-conflict.tenant"),
      declare("PeerAuthentication", "web", { ...ON_WEB, portLevelMtls: { 80: { mode: "DISABLE" } } }),
    ),
    error(
      "an older policy hides the permissive one",
      "PeerAuthentication/relaxed",
      recorded("mtls-conflict.tenant"),
      declare("PeerAuthentication", "relaxed", { mtls: { mode: "PERMISSIVE" } }),
    ),
    healthy("both ends use mTLS", recorded("healthy-jwt")),
  ],
  "mtls-unanswered": [
    error("the destination has no sidecar", MODE, recorded("mutual-to-unmeshed")),
    healthy("mTLS is automatic", recorded("healthy-unmeshed-destination")),
  ],
  "tls-to-plaintext": [
    error("the port speaks HTTP", MODE, recorded("tls-to-plaintext")),
    error("a tenant, who cannot rule out a STRICT mesh, asks", MODE, recorded("tls-to-plaintext.tenant")),
    instead("mtls-unanswered", "the TLS is Istio's", recorded("mutual-to-unmeshed")),
  ],
  "peer-name-refused": [
    error(
      "the rule expects another account",
      "DestinationRule/web spec.trafficPolicy.tls.subjectAltNames",
      recorded("wrong-subject-name"),
    ),
    healthy("the names are istiod's", recorded("healthy-jwt")),
  ],
  "handshake-failed": [
    error(
      "the rule that forced mTLS is gone",
      "Deployment/client",
      recorded("mutual-to-unmeshed.tenant"),
      deleted("destinationrules"),
    ),
    instead("mtls-required", "both are still declared", recorded("mtls-conflict")),
  ],
  "certificate-expiry": [
    error(
      "the caller's has ended",
      "Deployment/client",
      recorded("healthy-dry-run"),
      after(2 * DAY_MS),
      withoutWebSecrets,
    ),
    warning(
      "it has ended and this call is plaintext",
      "Deployment/client",
      recorded("healthy-unmeshed-destination"),
      after(2 * DAY_MS),
    ),
    healthy("it is past half of its life", recorded("healthy-dry-run"), after(13 * HOUR_MS)),
  ],
  "authority-expiry": [
    error("the root has ended", "Secret/istio-ca-secret", recorded("healthy-dry-run"), after(3700 * DAY_MS)),
    instead("certificate-expiry", "only the workloads' have", recorded("healthy-dry-run"), after(2 * DAY_MS)),
  ],
  "certificate-missing": [
    error("the CA cannot be reached", "Deployment/web", recorded("certificate-missing")),
    healthy("it has arrived", recorded("healthy-dry-run")),
  ],
  "roots-differ": [
    error("the destination has a CA of its own", "Deployment/web", recorded("roots-differ")),
    healthy("both have the mesh's", recorded("healthy-jwt")),
  ],
};
