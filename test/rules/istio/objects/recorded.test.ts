import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { NotChecked } from "../../../../src/evidence/attempt.js";
import { Evidence } from "../../../../src/evidence/evidence.js";
import { observed } from "../../../../src/evidence/observation.js";
import { parseRecording } from "../../../../src/evidence/recording.js";
import { ISTIO_RULES } from "../../../../src/rules/index.js";
import { examineIstioWorld, recorded } from "../../../support/istio-world.js";
import { culpritOf, shortId, withSymptoms } from "../../../support/world-cases.js";

// The rules' two ways on the recordings of a real mesh: what the objects alone show, against what the traced call did.

const DIRECTORY = new URL("../../../recordings/istio/", import.meta.url);
const SCENARIOS = readdirSync(DIRECTORY).flatMap((file) => /^(.*)\.operator\.json$/.exec(file)?.[1] ?? []);

/** A diagnosis lists some kinds by namespace and some for the whole cluster, so each list is answered from them all. */
function aloneIn(scenario: string, isProposed = scenario.startsWith("nack-")) {
  const { entries, capturedAt, question } = parseRecording(
    readFileSync(new URL(`${scenario}.operator.json`, DIRECTORY), "utf8"),
    scenario,
  );
  const listed = new Map();
  for (const [key, entry] of entries) {
    const [, kind] = /^list (\S+) [^#]*$/.exec(key) ?? [];
    for (const object of (kind && entry.read().value) || [])
      listed.set(
        kind,
        (listed.get(kind) ?? new Map()).set(`${object.metadata.namespace}/${object.metadata.name}`, object),
      );
  }
  const evidence = new Evidence({ capturedAt, entries }).through(({ key, objects }) => {
    if (!key.startsWith("list ")) return key.startsWith("get ") && !entries.has(key) ? observed(null) : undefined;
    const all = [...(listed.get(key.split(" ")[1])?.values() ?? [])];
    return observed(all.filter(({ metadata }) => [metadata.namespace, "*"].includes(objects.namespace)));
  });
  const namespaces = new Set(
    [...listed.values()].flatMap((each) => [...each.values()].map(({ metadata }) => metadata.namespace)),
  );
  const own = [...namespaces].filter(
    (each) => each === `istio-${scenario}` || each.startsWith(`istio-${scenario}-`) || each === question.namespace,
  );
  const outcomes = own.flatMap((namespace) => {
    const shelf = { namespace, includes: () => true, isProposed };
    return ISTIO_RULES.flatMap(
      ({ id, alone }) => alone?.(shelf, evidence).map((each) => ({ ...each, rule: shortId(id) })) ?? [],
    );
  });
  expect(outcomes.filter(({ obstacle }) => obstacle && !(obstacle instanceof NotChecked))).toEqual([]);
  return outcomes.flatMap(({ rule, drafts = [] }) => drafts.map((draft) => `${rule} ${culpritOf(draft)}`));
}

/** The rule that names each scenario's culprit, at the same field as the traced way. */
const NAMED = {
  "allow-selector-typo": "policy-selects-nothing",
  "allow-wrong-port": "policy-port-wrong",
  "certificate-missing": "service-empty",
  "credential-ignored": "credential-missing",
  "gateway-api-no-grant": "route-backend-invalid",
  "gateway-hosts-differ": "gateway-host-unrouted",
  "gateway-misspelt": "gateway-route-unbound",
  "gateway-port-unserved": "gateway-port-unexposed",
  "gateway-selects-nothing": "gateway-selects-nothing",
  "gateway-server-dropped": "gateway-server-conflict",
  "gateway-shared-not-exported": "gateway-route-unbound",
  "gateway-shared-subset": "subset-undefined",
  "httproute-backend-missing": "route-backend-invalid",
  "httproute-hides-route": "virtual-service-unused",
  "httproute-parent-group": "route-unused",
  "identity-turned-off": "caller-no-identity",
  "mtls-conflict": "mtls-required",
  "nack-among-innocents": "config-rejected",
  "nack-bad-lua": "config-rejected",
  "nack-bad-regex": "config-rejected",
  "nack-cluster": "config-rejected",
  "nack-constraint": "config-rejected",
  "nack-destination-rule": "config-rejected",
  "nack-discovered-filter": "config-rejected",
  "nack-forgotten-route": "config-rejected",
  "nack-gateway-filter": "config-rejected",
  "nack-never-ready": "config-rejected",
  "nack-route": "config-rejected",
  "nack-service-entry": "config-rejected",
  "nack-stays-warming": "config-rejected",
  "nack-virtual-service": "config-rejected",
  "never-ready": "service-empty",
  "port-level-service-port": "mtls-required",
  "port-named-tcp": "virtual-service-unused",
  "route-service-missing": "route-host-missing",
  "route-shadowed": "route-shadowed",
  "route-wrong-port": "route-host-missing",
  "rule-in-third-namespace": "destination-rule-unused",
  "rule-shadowed": "destination-rule-unused",
  "scaled-to-zero": "service-empty",
  "second-route-ignored": "virtual-service-unused",
  "selector-typo": "service-empty",
  "short-host-elsewhere": "route-host-missing",
  "simple-to-strict": "mtls-required",
  "split-leg-empty": "subset-empty",
  "subset-empty": "subset-empty",
  "subset-undefined": "subset-undefined",
  "tcp-deny-widened": "deny-widened",
  "unmeshed-caller": "caller-no-identity",
  "wrong-principal": "principal-invalid",
};

test.each(Object.entries(NAMED))("%s shows in its objects, to %s", (scenario, rule) => {
  const traced = examineIstioWorld(recorded(scenario)).report.findings.flatMap(withSymptoms);
  const found = aloneIn(scenario).filter((each) => each.startsWith(`${rule} `));
  expect(found).toHaveLength(1);
  expect(traced.map((each) => `${rule} ${culpritOf(each)}`)).toContain(found[0]);
});

/** Their own call works, and another would not. */
const BROKEN_BESIDE = {
  "healthy-broken-neighbour": ["subset-undefined VirtualService/batch spec.http[0].route[0].destination.subset"],
  "healthy-header-canary": ["subset-empty DestinationRule/web spec.subsets[0].labels"],
};

/** A rejection is predicted only for what is about to be applied. */
const REJECTED_BESIDE = {
  "healthy-broken-neighbour": [
    "config-rejected EnvoyFilter/stamp spec.configPatches[0].patch.value.typed_config.default_source_code",
  ],
};

test.each(SCENARIOS.filter((each) => each.startsWith("healthy")))("%s raises no false alarm", (scenario) => {
  const broken = BROKEN_BESIDE[scenario] ?? [];
  expect(aloneIn(scenario, false)).toEqual(broken);
  expect(aloneIn(scenario, true)).toEqual([...(REJECTED_BESIDE[scenario] ?? []), ...broken]);
});
