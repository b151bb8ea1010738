import { loadAll } from "js-yaml";
import { describe, expect, test } from "vitest";
import { changesNothing } from "../../src/change/history/plan.js";
import { planServed } from "../../src/change/history/plan-served.js";
import { chooseRollback, forceRollback } from "../../src/change/rollback.js";
import { sourcesOf } from "../../src/change/sources.js";
import { parseDocuments } from "../../src/commands/xds/documents.js";
import { Parts } from "../../src/commands/xds/lint-parts.js";
import { MissingEvidence } from "../../src/evidence/attempt.js";
import { Redactor } from "../../src/evidence/redactor.js";
import { remainderText, rollbackText } from "../../src/render/history/rollback-text.js";
import { versionOf, watching } from "../support/history.js";
import { istio } from "../support/istio-objects.js";
import { backend, fault, fqdn, inWorld, object, profile, route, server, service, split } from "../support/world.js";

const SECRET = "hunter2-planted";
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
const applied = (manifest) => ({ [LAST_APPLIED]: JSON.stringify(manifest) });

const choose = (versions, steps, watch = watching()) =>
  inWorld(steps, (evidence) => chooseRollback(versions, watch, evidence));
function planFor(before, now, watch = watching()) {
  const version = versionOf("v1", 60, before, { watch });
  return inWorld(now, (evidence) => forceRollback(version, watch, evidence)).plan;
}
const NOTHING = { manifests: [], commands: [], byHand: [] };
const byHand = (why: RegExp) => ({ ...NOTHING, byHand: [{ why: expect.stringMatching(why) }] });
const commandsOf = ({ commands }) => commands.map(({ command }) => command);

const withHeader = (meta) =>
  istio("VirtualService", "web", { http: [{ headers: { request: { set: { "x-key": SECRET } } } }] }, meta);
const patching = (value, applyTo = "CLUSTER") =>
  istio("EnvoyFilter", "tune", { configPatches: [{ applyTo, patch: { operation: "MERGE", value } }] });

describe("sources", () => {
  const sources = (steps, watch = watching(), entries = new Map()) =>
    inWorld(steps, (evidence) => sourcesOf(watch, evidence), entries);
  const lua = { "@type": "type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua", inlineCode: SECRET };

  test.each([
    ["an added header", withHeader()],
    ["a credential match", route("web", [{ matches: [{ headers: [{ name: "authorization", value: SECRET }] }] }])],
    ["a script", patching({ name: "lua", typedConfig: lua }, "HTTP_FILTER")],
    ["an unknown Envoy field", patching({ pasword: SECRET })],
    ["an opaque filter", patching({ typed_config: { "@type": "example.com/a.B", key: SECRET } }, "HTTP_FILTER")],
    ["a patch of an unknown kind", patching({ name: SECRET }, "OTHER")],
    ["a key set's URL", istio("RequestAuthentication", "jwt", { jwtRules: [{ jwksUri: `https://a/k?${SECRET}` }] })],
    ["a tracer's tag", istio("Telemetry", "t", { tracing: [{ customTags: { a: { literal: { value: SECRET } } } }] })],
    [
      "a plugin's settings",
      object("extensions.istio.io/v1", "WasmPlugin", "w", { spec: { pluginConfig: { a: SECRET } } }),
    ],
    [
      "a Gateway's pods",
      object("gateway.networking.k8s.io/v1", "Gateway", "g", { spec: { infrastructure: { a: SECRET } } }),
    ],
  ])("%s is withheld from the version and from the recording", (_, step) => {
    const entries = new Map();
    const found = sources([step], watching(), entries);
    expect(found.filter(({ withheld }) => withheld.length > 0)).toHaveLength(1);
    expect(JSON.stringify([found, [...entries.values()].map(({ read }) => read())])).not.toContain(SECRET);
  });

  test("what hides nothing is kept as it was written", () => {
    const rules = [{ matches: [{ headers: [{ name: "x-canary", value: "1" }] }] }];
    const [, filter, http] = sources([patching({ connectTimeout: "1.50s" }), route("web", rules)]);
    expect(filter.manifest.spec.configPatches[0].patch.value).toEqual({ connectTimeout: "1.50s" });
    expect([http.manifest.spec.rules, filter.withheld, http.withheld]).toEqual([rules, [], []]);
  });

  test("foreign annotations, allocated addresses and owned objects are left out", () => {
    const annotations = { "a.example/token": SECRET, "retry.linkerd.io/http": "5xx", ...applied({ spec: SECRET }) };
    const found = sources([
      service("web", { annotations, port: { nodePort: 31000 }, sessionAffinity: "ClientIP" }),
      profile({}, { ownerReferences: [{ kind: "Canary", name: "web" }] }),
    ]);
    expect(found).toHaveLength(1);
    expect(found[0].manifest.metadata.annotations).toEqual({ "retry.linkerd.io/http": "5xx" });
    expect(found[0].manifest.spec).toEqual({
      selector: { app: "web" },
      sessionAffinity: "ClientIP",
      ports: [{ name: "http", port: 80, targetPort: 8080 }],
    });
  });

  test.each([
    [/^written servers/, "timeout"],
    [/^written services /, "denied"],
  ])("a list that cannot be read is not taken for an empty one: %s %s", (pattern, kind) => {
    expect(() => sources([fault(pattern, kind)])).toThrow(expect.any(MissingEvidence));
  });
});

describe("the choice", () => {
  const BACKENDS = [backend("a"), backend("b"), backend("c")];
  const to = (name: string) => [...BACKENDS, split({ [name]: 1 })];
  const [newer, older] = [versionOf("newer", 60, to("b")), versionOf("older", 120, to("a"))];
  const outcome = ({ target, passedOver }) => [target?.id, ...passedOver.map(({ id, why }) => `${id}: ${why}`)];

  test("is the newest among equals", () => {
    expect(outcome(choose([older, newer], to("c")))).toEqual(["newer"]);
  });

  test.each([
    [{ isAccepted: false }, "not every proxy had accepted it"],
    [{ verdict: "unknown" }, "its verdict was unknown"],
    [{ errors: [{ rule: "linkerd/no-route" }] }, "it had 1 error: linkerd/no-route"],
  ])("passes over %j", (flaw, why) => {
    expect(outcome(choose([{ ...newer, ...flaw }, older], to("c")))).toEqual(["older", `newer: ${why}`]);
  });

  test("passes over a version whose backend has been scaled to zero since", () => {
    const now = [...to("c"), backend("b", { pods: [] })];
    const passed = "newer: it routes to b.shop, where no endpoint is healthy now";
    expect(outcome(choose([newer, older], now))).toEqual(["older", passed]);
    expect(outcome(choose([newer], now))).toEqual([undefined, passed]);
  });

  test("prefers the version whose backends are healthier now", () => {
    const now = [...to("c"), backend("b", { pods: [{}, { ready: false }] })];
    expect(outcome(choose([newer, older], now))).toEqual(["older", expect.stringMatching(/^newer: 75% /)]);
  });

  test("judges a backend by the Service that the rollback restores", () => {
    const choice = choose([newer, older], [...to("b"), service("b", { selector: { app: "typo" } })]);
    expect(choice).toMatchObject({ target: newer, plan: { manifests: [{ spec: { selector: { app: "b" } } }] } });
  });

  test("goes no further back when the best version is live", () => {
    const { target, current, why } = choose([newer, older], [...to("b"), backend("new")]);
    expect([target, current, why]).toEqual([
      undefined,
      newer,
      expect.stringMatching(/nothing to roll back.* name older/),
    ]);
  });
});

describe("the plan", () => {
  const budget = { retryBudget: { ttl: "10s" } };
  const edited = (meta = {}) => profile({ retryBudget: { ttl: "1s", retryRatio: 1 } }, meta);
  const made = (meta = {}) => profile({}, { age: 5, ...meta });

  test("has only what differs, with a null for each key to remove", () => {
    const ours = { "config.linkerd.io/x": "y" };
    const annotations = { ...ours, "a.example/by": "hand", ...applied({ metadata: { annotations: ours } }) };
    const now = edited({ labels: { a: "b" }, annotations });
    expect(planFor([profile(budget), server()], [now, server()]).manifests).toEqual([
      {
        apiVersion: "linkerd.io/v1alpha2",
        kind: "ServiceProfile",
        metadata: {
          name: fqdn("web"),
          namespace: "shop",
          labels: { a: null },
        },
        spec: { retryBudget: { ttl: "10s", retryRatio: null } },
      },
    ]);
  });

  test("patches away an annotation that no apply wrote, since kubectl loses a null there", () => {
    const plan = planFor([profile(budget)], [profile(budget, { annotations: { "config.linkerd.io/x": "y" } })]);
    expect([plan.manifests, commandsOf(plan)]).toEqual([
      [],
      [expect.stringContaining('{"metadata":{"annotations":{"config.linkerd.io/x":null}}')],
    ]);
  });

  test("makes again what is gone, and deletes mesh config made since, but no Service", () => {
    const plan = planFor([server()], [made(), backend("new")], watching({ context: "my lab" }));
    expect(plan.manifests).toMatchObject([{ kind: "Server" }]);
    expect(commandsOf(plan)).toEqual([
      `kubectl --context 'my lab' -n shop delete serviceprofiles.linkerd.io/${fqdn("web")}`,
    ]);
  });

  test.each([
    ["strip an annotation", { "a.example/b": "c", ...applied({ metadata: { annotations: { "a.example/b": "c" } } }) }],
    ["not send a null twice", applied({ spec: { retryBudget: { retryRatio: null } } })],
  ])("patches where an apply would %s", (_, annotations) => {
    const plan = planFor([profile(budget)], [edited({ annotations })]);
    expect([plan.manifests, plan.byHand]).toEqual([[], []]);
    expect(commandsOf(plan)[0]).toContain(
      `-p '{"metadata":{},"spec":{"retryBudget":{"ttl":"10s","retryRatio":null}}}'`,
    );
  });

  test("patches away a Service's port unless an apply added it", () => {
    const moved = (annotations) => planFor([], [service("web", { port: { port: 81 }, annotations })]);
    expect(moved({})).toMatchObject({ manifests: [], commands: [{ why: expect.stringContaining("port 81") }] });
    expect(moved(applied({ spec: { ports: [{ port: 81 }] } }))).toMatchObject({ manifests: [{}], commands: [] });
  });

  test("leaves what Helm manages to its source", () => {
    const helm = { annotations: { "meta.helm.sh/release-name": "shop" } };
    for (const [before, now] of [
      [[profile(budget, helm)], [edited(helm)]],
      [[profile(budget, helm)], []],
      [[], [made(helm)]],
    ])
      expect(planFor(before, now)).toMatchObject(byHand(/Helm release shop .* revert its source/));
  });

  test("never prints an object with a withheld field", () => {
    const before = [withHeader({ generation: 1 })];
    expect(planFor(before, before)).toMatchObject(NOTHING);
    for (const now of [[withHeader({ generation: 2 })], [withHeader({ generation: 1, age: 5 })], []])
      expect(planFor(before, now)).toMatchObject(byHand(/does not keep spec.http\[0\].headers/));
    const relabelled = planFor(before, [withHeader({ generation: 1, labels: { a: "b" } })]);
    expect(commandsOf(relabelled)).toEqual([expect.stringContaining(`'{"metadata":{"labels":{"a":null}}}'`)]);
  });

  test("neither deletes nor claims to restore a kind that was denied", () => {
    const denied = fault(/serviceprofiles/, "denied");
    expect(planFor([denied], [made()])).toMatchObject(byHand(/not read then/));
    expect(planFor([profile(budget)], [denied])).toMatchObject(byHand(/may not read/));
    expect(planFor([denied], [denied])).toMatchObject({ ...NOTHING, notes: [expect.stringContaining("not compared")] });
  });

  test("does not delete an object that has only come into scope", () => {
    const selector = { text: "team", matchExpressions: [{ key: "team", operator: "Exists" }] };
    const now = [profile(budget, { labels: { team: "a" } })];
    expect(planFor([profile(budget)], now, watching({ selector }))).toMatchObject(byHand(/existed then/));
  });

  test("covers every namespace with -A", () => {
    const readsAll = (world) => Object.assign(world, { isOperator: true });
    const plan = planFor([readsAll], [readsAll, made({ namespace: "store" })], watching({ everywhere: true }));
    expect(commandsOf(plan)).toEqual([expect.stringContaining("-n store delete")]);
  });

  test("prints YAML that no text from the cluster can break out of", () => {
    const hostile = "x\n---\nkind: Pod\r\u2028\u0085\x1b[2J'; id";
    const version = versionOf("v1", 60, [profile(budget)], { note: hostile });
    const choice = choose([version], [edited(), made({ name: hostile })]);
    expect(loadAll(rollbackText(choice)).filter(Boolean)).toEqual(choice.plan.manifests);
    for (const text of [rollbackText(choice), remainderText(choice)]) {
      expect(text).toMatch(/delete 'serviceprofiles.linkerd.io\/x\\u000a.*'\\''; id'\n/);
      expect(text.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u2028]/u);
    }
  });
});

test("outside a mesh, it prints the served resources for xds lint, and flags their stand-ins", () => {
  const contentWith = (hash: string) => {
    const headers = [{ header: { key: "a", value: "redacted-0123456789ab" } }];
    const resources = {
      "cds web": { hash, body: { name: "web" } },
      "rds main": { hash: "r", body: { name: "main", request_headers_to_add: headers } },
    };
    return { holders: { one: { resources }, two: { resources } } };
  };
  const version = versionOf("v1", 60, [], { objects: [], backends: [], content: contentWith("old") });
  expect(changesNothing(planServed(version.content, contentWith("old")))).toBe(true);
  const choice = { target: version, why: "", passedOver: [], plan: planServed(version.content, contentWith("new")) };
  expect(choice.plan.byHand).toMatchObject([{ what: "rds main" }]);
  const parts = new Parts(new Redactor());
  for (const document of parseDocuments(rollbackText(choice), "out")) parts.add(document.value, { document, at: [] });
  expect(parts.loose.resources.map(({ type, name }) => `${type} ${name}`)).toEqual(["cds web", "rds main"]);
});
