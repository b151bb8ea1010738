import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { LINKERD_RULES, RULES } from "../../src/rules/index.js";
import { shortId } from "../support/world-cases.js";
import { CASES } from "./cases/index.js";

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
  profiles-frozen protocol-mismatch proxy-certificate-expiry proxy-cut-off proxy-down proxy-mode-stale
  proxy-policy-stale proxy-uncertified queue-overflow rate-limit-ignored rate-limited replica-stale
  replica-unresponsive request-denied response-class-dropped retry-budget-invalid retry-budget-spent retry-excluded
  route-dropped route-not-accepted route-port-undeclared route-shadowed scaled-to-zero selector-matches-nothing
  server-misses-port server-protocol-mismatch server-shadowed server-unmeshed service-bypassed service-missing setting-ignored
  target-port-unresolved timeout-exceeded unmeshed-endpoint-fails version-skew
`;
const ONLY_UNKNOWNS = ["caller-unknown", "mesh-absent"];

const ROOT = new URL("../../src/rules/", import.meta.url);
const IDS = RULES.map(({ id }) => id);
const LINKERD_IDS = LINKERD_RULES.map(({ id }) => shortId(id));

test("every rule file is registered once, under its mesh, axis and name", () => {
  const files = readdirSync(ROOT, { recursive: true, encoding: "utf8" }).filter(
    (file) => file.endsWith(".ts") && /= define\w*Rule\(|: RuleInfo = /.test(readFileSync(new URL(file, ROOT), "utf8")),
  );
  const registered = RULES.map(({ id, axis }) => `${id.replace("/", `/${axis}/`)}.ts`);
  expect(registered.sort()).toEqual(files.map((file) => file.replaceAll("\\", "/")).sort());
  expect(new Set(IDS).size).toBe(IDS.length);
});

test("the ids are those that were promised", () => {
  expect(LINKERD_IDS).toEqual(PROMISED.trim().split(/\s+/));
});

test("a rule explains only other rules that exist", () => {
  const dangling = RULES.flatMap(({ id, explains = [] }) =>
    explains.filter((other) => other === id || !IDS.includes(other)).map((other) => `${id} explains ${other}`),
  );
  expect(dangling).toEqual([]);
});

test("every rule has a firing case and a near miss", () => {
  expect(Object.keys(CASES).sort()).toEqual(LINKERD_IDS);
  const lacking = Object.entries(CASES).flatMap(([id, cases]) =>
    [ONLY_UNKNOWNS.includes(id) ? "unknown" : "finding", "miss"]
      .filter((wanted) => !cases.some(({ type }) => type === wanted))
      .map((wanted) => `${id} has no ${wanted}`),
  );
  expect(lacking).toEqual([]);
});
