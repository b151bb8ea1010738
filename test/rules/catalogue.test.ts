import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import {
  ANNOTATION_RULES,
  CAUTION_RULES,
  CHANGE_RULES,
  ISTIO_RULES,
  LINKERD_RULES,
  LOCKOUT_RULES,
  RULES,
  WRITE_RULES,
} from "../../src/rules/index.js";
import { lackingIn } from "../support/object-cases.js";
import { shortId } from "../support/world-cases.js";
import { CASES } from "./cases/index.js";
import { ISTIO_CASES } from "./istio/index.js";
import { ISTIO_OBJECT_CASES } from "./istio/objects/index.js";

/** Scripts are written against these. Add to the list; never rename or remove. */
const PROMISED = `
  anchor-expiry anchors-mismatch authentication-missing authorization-target-missing backend-external-name
  backend-invalid backend-unresolved caller-no-identity caller-unknown caller-unmeshed calls-shed circuit-open
  control-plane-down detection-timeout egress-denied endpoints-missing endpoints-silent endpoints-unreachable
  headless-bypasses-config hostname-missing identity-down inbound-no-route inbound-route-ignored inbound-stale
  ingress-override-invalid issuer-expiry mesh-absent no-local-endpoint no-route opaque-bypasses-config
  override-dropped override-target-missing pods-missing pods-unready port-not-listening port-unanswered
  port-undeclared probe-denied profile-hides-routes profile-misnamed profile-misplaced profile-overridden
  profile-regex-invalid profile-regex-misfires profile-route-shadowed profile-untranslatable profile-value-invalid
  profiles-frozen protocol-mismatch proxy-certificate-expiry proxy-cut-off proxy-down proxy-missing proxy-mode-stale
  proxy-policy-stale proxy-uncertified queue-overflow rate-limit-ignored rate-limited replica-stale
  replica-unresponsive request-denied response-class-dropped retry-budget-invalid retry-budget-spent retry-excluded
  route-dropped route-not-accepted route-port-undeclared route-shadowed scaled-to-zero selector-matches-nothing
  server-misses-port server-protocol-mismatch server-shadowed server-unmeshed service-bypassed service-missing setting-ignored
  target-port-unresolved timeout-exceeded unmeshed-endpoint-fails version-skew
`;
const PROMISED_ISTIO = `
  allow-needs-http authority-expiry black-hole caller-no-identity caller-unknown caller-unmeshed certificate-expiry
  certificate-missing circuit-breaker cluster-empty cluster-missing config-rejected config-selects-nothing
  config-shadowed config-warming control-plane-down credential-missing deny-widened destination-rule-unused
  direct-response endpoints-ejected endpoints-stale endpoints-unreachable fault-injected filter-selects-nothing
  gateway-backend-unusable gateway-certificate-expired gateway-client-refused gateway-host-unrouted
  gateway-host-unserved gateway-no-route gateway-port-unexposed gateway-port-unserved gateway-protocol-mismatch
  gateway-refuses gateway-route-unbound gateway-secret-missing gateway-selects-nothing gateway-server-conflict
  handshake-failed mtls-required mtls-unanswered no-route patch-removes-path patch-unused peer-name-refused
  policy-method-wrong policy-port-wrong policy-selects-nothing policy-stale port-not-listening port-undeclared principal-invalid
  protocol-mismatch provider-missing proxy-disconnected proxy-down proxy-missing proxy-stale proxy-unconfigured rate-limited
  replica-stale replica-unresponsive replicas-disagree request-denied request-not-allowed revision-missing
  roots-differ route-backend-invalid route-host-missing route-shadowed route-unused service-empty service-missing
  service-not-exported sidecar-scope step-unknown subset-empty subset-undefined timeout-exceeded tls-to-plaintext
  token-refused version-skew virtual-service-unused
`;
const PROMISED_WRITE = `
  admission-policy-denied copy-stale field-immutable field-unknown invalid-admitted kind-not-served
  namespace-missing schema-violated server-warning validator-denied validator-fails-open validator-skips
  webhook-call-failed webhook-certificate-expiring webhook-certificate-invalid webhook-denied webhook-no-endpoints
  webhook-service-missing webhook-unresponsive write-forbidden write-refused
`;
const ONLY_UNKNOWNS = ["caller-unknown", "mesh-absent", "step-unknown"];
/** No call leads to these, so their cases are in the tables of objects alone. */
const OBJECTS_ONLY = [
  "proxy-missing",
  "allow-needs-http",
  "config-selects-nothing",
  "config-shadowed",
  "policy-method-wrong",
  "policy-port-wrong",
  "policy-selects-nothing",
  "principal-invalid",
];

const ROOT = new URL("../../src/rules/", import.meta.url);
const IDS = RULES.map(({ id }) => id);
const MESHES = [
  { mesh: "Linkerd", ids: LINKERD_RULES.map(({ id }) => shortId(id)), promised: PROMISED, table: CASES },
  { mesh: "Istio", ids: ISTIO_RULES.map(({ id }) => shortId(id)), promised: PROMISED_ISTIO, table: ISTIO_CASES },
];

test("every rule file is registered once, under its mesh, axis and name", () => {
  const files = readdirSync(ROOT, { recursive: true, encoding: "utf8" }).filter(
    (file) => file.endsWith(".ts") && /= define\w*Rule\(|: RuleInfo = /.test(readFileSync(new URL(file, ROOT), "utf8")),
  );
  const registered = RULES.map(({ id, axis }) => `${id.replace("/", `/${axis}/`)}.ts`);
  expect(registered.sort()).toEqual(files.map((file) => file.replaceAll("\\", "/")).sort());
  expect(new Set(IDS).size).toBe(IDS.length);
});

test.each(MESHES)("the ids of $mesh are those that were promised", ({ ids, promised }) => {
  expect(ids).toEqual(promised.trim().split(/\s+/));
});

test("the ids of the write axis are those that were promised", () => {
  expect(WRITE_RULES.map(({ id }) => shortId(id))).toEqual(PROMISED_WRITE.trim().split(/\s+/));
});

test("the other ids of validate are those that were promised", () => {
  expect([...ANNOTATION_RULES, ...CAUTION_RULES, ...LOCKOUT_RULES].map(({ id }) => id)).toEqual([
    "linkerd/annotation-invalid",
    "istio/annotation-invalid",
    "kube/target-port-undeclared",
    "linkerd/callers-locked-out",
    "istio/callers-locked-out",
  ]);
});

test("the ids of gate and guard are those that were promised", () => {
  const promised =
    "calls-denied canary-worse endpoints-unhealthy expectation-unmet nack-ratio not-converged not-deleted";
  expect(CHANGE_RULES.map(({ id }) => id)).toEqual(promised.split(" ").map((name) => `change/${name}`));
});

test("a rule explains only other rules that exist", () => {
  const dangling = RULES.flatMap(({ id, explains = [] }) =>
    explains.filter((other) => other === id || !IDS.includes(other)).map((other) => `${id} explains ${other}`),
  );
  expect(dangling).toEqual([]);
});

test.each(MESHES)("every rule of $mesh has a firing case and a near miss", ({ ids, table }) => {
  expect(Object.keys(table).sort()).toEqual(ids.filter((id) => !OBJECTS_ONLY.includes(id)));
  const lacking = Object.entries(table).flatMap(([id, cases]) =>
    [ONLY_UNKNOWNS.includes(id) ? "unknown" : "finding", "miss"]
      .filter((wanted) => !cases.some(({ type }) => type === wanted))
      .map((wanted) => `${id} has no ${wanted}`),
  );
  expect(lacking).toEqual([]);
});

test("every rule of Istio that judges objects alone has a firing case and a near miss for that", () => {
  expect(lackingIn(ISTIO_OBJECT_CASES, ISTIO_RULES)).toEqual([]);
});
