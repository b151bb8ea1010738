import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { parseLabelSelector } from "../../../src/commands/label-selector.js";
import { summaryLines } from "../../../src/render/wording.js";
import { istio } from "../../support/istio-objects.js";
import { edit, lose, recorded } from "../../support/istio-world.js";
import {
  backend,
  cutOff,
  deploy,
  diagnose,
  fault,
  installed,
  issuerDaysLeft,
  namespace,
  operator,
  profile,
  route,
  service,
} from "../../support/world.js";
import {
  brokenSplit,
  check,
  checkIstio,
  outline,
  readsAll,
  staleReplica,
  sweepWorld,
  unmeshed,
} from "../../support/world-sweep.js";

const EVERYWHERE = { everywhere: true };
const labelled = (text: string) => ({ selector: parseLabelSelector(text) });
const unchecked = ({ notChecked }) => notChecked.map(({ what }) => what).sort();
const typo = service("web", { selector: { app: "wbe" } });
const TYPO = "error linkerd/selector-matches-nothing Service/web";

describe("scope", () => {
  test.each([{}, EVERYWHERE])("a healthy cluster has no finding, and nothing unchecked (%j)", (scope) => {
    const report = check([operator], scope);
    expect([...outline(report), ...unchecked(report), ...report.notes]).toEqual(["healthy"]);
  });

  test.each([
    ["no mesh", [readsAll, unmeshed], {}, /Linkerd or Istio was found in namespace shop/],
    ["no mesh anywhere", [readsAll, unmeshed], EVERYWHERE, /in this cluster/],
    ["no mesh in a tenant's reach", [unmeshed], EVERYWHERE, /in what you may read/],
    ["labels that nothing has", [operator], labelled("app=none"), /with labels app=none/],
    ["only the other mesh", [operator], { mesh: "istio" }, /nothing of Istio/],
  ])("%s is no pass", (_, steps, scope, why) => {
    expect(check(steps, scope)).toMatchObject({ verdict: "unknown", unknowns: [{ why: expect.stringMatching(why) }] });
  });

  test("-A finds what -n leaves to its own namespace", () => {
    const steps = [operator, deploy("till", { namespace: "store" }), cutOff("till-0")];
    expect(outline(check(steps))).toEqual(["healthy"]);
    expect(outline(check(steps, EVERYWHERE))).toEqual(["unhealthy", "error linkerd/proxy-cut-off Deployment/till"]);
  });

  test("-l takes pods, the Services of those pods, and nothing else", () => {
    const steps = [brokenSplit, cutOff("client-0")];
    const rules = (text: string) => check(steps, labelled(text)).findings.map(({ rule }) => rule);
    expect(rules("app=web")).toEqual(["linkerd/override-target-missing"]);
    expect(rules("app=client")).toEqual(["linkerd/proxy-cut-off"]);
  });

  test("-l takes a Service by its own labels", () => {
    const steps = [service("web", { selector: { app: "wbe" }, labels: { team: "a" } })];
    expect(outline(check(steps, labelled("team=a")))).toEqual(["unhealthy", TYPO]);
  });
});

describe("rights", () => {
  test("a tenant passes, and is told what was not seen", () => {
    const report = check([]);
    expect(outline(report)).toEqual(["healthy"]);
    expect(unchecked(report)).toEqual(["control-plane", "other-namespaces", "webhooks"]);
  });

  test("a tenant's -A checks one namespace, and says so", () => {
    const report = check([typo], EVERYWHERE);
    expect(outline(report)).toEqual(["unhealthy", TYPO]);
    expect(report.summary).toMatchObject({ namespaces: ["shop"], isEverywhere: false });
    expect(report.notChecked).toContainEqual({ what: "other-namespaces", why: expect.stringMatching(/only shop/) });
  });

  test("-A names a namespace that is closed, and one that does not answer is unknown", () => {
    const steps = [operator, deploy("till", { namespace: "store" }), fault(/^list pods \*$/, "denied")];
    const closed = check([...steps, fault(/^list pods store$/, "denied")], EVERYWHERE);
    expect(closed).toMatchObject({ verdict: "healthy", notChecked: [{ why: expect.stringMatching(/: store$/) }] });
    expect(outline(check([...steps, fault(/^list pods store$/, "timeout")], EVERYWHERE))).toEqual([
      "unknown",
      "unknown pods store",
    ]);
  });

  test("a route into a closed namespace is not followed, and no unknown", () => {
    const report = check([route("far", [{ backendRefs: [{ name: "api", namespace: "vault", port: 80 }] }])]);
    expect(outline(report)).toEqual(["healthy"]);
    expect(unchecked(report)).toContain("namespace vault");
  });

  test.each([
    ["one's own proxies", [fault(/^metrics shop/, "denied")]],
    ["Linkerd's controllers, whose pods are listed,", [operator, fault(/^(grpc|metrics) linkerd\//, "denied")]],
  ])("no port-forward to %s is unknown, as in diagnose", (_, steps) => {
    expect([check(steps).verdict, diagnose(...steps).verdict]).toEqual(["unknown", "unknown"]);
  });

  test("no port-forward to istiod is said", () => {
    expect(unchecked(checkIstio([lose(/^(xds |istiod-)/, "denied")]))).toEqual(["control-plane"]);
  });
});

describe("with no control plane", () => {
  const strict = istio("PeerAuthentication", "default", { mtls: { mode: "STRICT" } });
  const istiod = (home: string, labels = {}) =>
    deploy("istiod", { namespace: home, meshed: false, labels: { app: "istiod", ...labels } });
  const NO_ISTIOD = "unknown istiod istio-system";

  test.each([
    ["Linkerd's pods", [], "unknown control-plane"],
    ["Linkerd's objects", [unmeshed, profile({})], "unknown control-plane"],
    ["Linkerd's pods and config", [installed()], "error linkerd/control-plane-down Deployment/linkerd-destination"],
    ["Istio's objects", [unmeshed, strict], NO_ISTIOD],
    ["Istio's label", [unmeshed, namespace("shop", { labels: { "istio-injection": "enabled" } })], NO_ISTIOD],
  ])("%s are no pass", (_, steps, line) => {
    for (const scope of [{}, EVERYWHERE]) {
      const report = check([readsAll, ...steps], scope);
      expect(outline(report)).toContain(line);
      expect(report.verdict).not.toBe("healthy");
    }
  });

  test("nor are Istio's pods, unless the user says that istiod runs elsewhere", () => {
    const gone = [edit(/^list \S+ istio-system/, () => [])];
    expect(outline(checkIstio(gone))).toEqual(["unknown", NO_ISTIOD]);
    expect(checkIstio(gone, { leniency: { allowedUnknowns: ["istiod"] } }).verdict).toBe("healthy");
  });

  test("a list of istiod's pods that does not come is no pass", () => {
    expect(check([readsAll, unmeshed, strict, fault(/app=istiod/, "timeout")]).verdict).toBe("unknown");
  });

  test.each([
    ["of another revision", istiod("istio-system", { "istio.io/rev": "canary" }), {}],
    ["where --mesh-namespace says", istiod("mesh"), { meshNamespace: "mesh" }],
    ["that -A comes upon", istiod("mesh"), EVERYWHERE],
  ])("an istiod %s is one", (_, step, scope) => {
    const { unknowns } = check([readsAll, unmeshed, strict, step, fault(/^istiod-/, "timeout")], scope);
    expect(unknowns.filter(({ what }) => what.startsWith("istiod "))).toEqual([]);
  });

  test("a tenant cannot tell, and is told so", () => {
    const report = check([unmeshed, strict]);
    expect(report.unknowns).toEqual([]);
    expect(unchecked(report)).toContain("control-plane");
  });
});

describe("sampling", () => {
  test("a large workload is read in part, the unready first, and the report says so", () => {
    const pods = [...Array(8).fill({}), { ready: false }, ...Array(3).fill({})];
    const { report, asked } = sweepWorld([deploy("web", { pods })], { maxPods: 3 });
    expect(report.notes).toEqual([expect.stringMatching(/^Sampled: 3 pods stood for each of 1 larger workload/)]);
    expect(asked).toContain("metrics shop/web-8:4191");
    expect(asked.filter((key) => /^metrics shop\/web-\d+:4191$/.test(key)).length).toBeLessThanOrEqual(3);
  });

  test("Envoys whose config was not read are named", () => {
    expect(checkIstio([])).toMatchObject({ verdict: "healthy", notes: [], notChecked: [] });
    expect(checkIstio([], { maxDumps: 1 })).toMatchObject({
      verdict: "healthy",
      notes: [expect.stringMatching(/configs of 1 of 3 Envoys/)],
      notChecked: [{ what: "proxy-config", why: expect.stringMatching(/2 workloads/) }],
    });
  });

  test("an Envoy that shows trouble is read first, and is unknown if there is no room for it", () => {
    const one = checkIstio([recorded("proxy-cut-off")], { maxDumps: 1 });
    expect(one.findings).toMatchObject([{ rule: "istio/proxy-disconnected", culprit: { name: "client" } }]);
    const both = checkIstio([recorded("nack-root-namespace")], { maxDumps: 1 });
    expect(outline(both)).toContain("unknown proxy-config suspects");
  });
});

describe("the summary", () => {
  const steps = [
    brokenSplit,
    backend("idle", { pods: [] }),
    deploy("client", { pods: [{}, {}] }),
    fault(/^metrics shop\/client-1/, "timeout"),
  ];
  const statuses = ({ summary }) => Object.fromEntries(summary.rules.map(({ rule, status }) => [rule, status]));

  test("counts what was found and covered, and gives each rule's result", () => {
    const report = check(steps);
    expect(summaryLines(report)).toEqual([
      "1 error, 1 warning, 1 unknown.",
      "Linkerd in 1 namespace: 2 Services, 2 meshed workloads (3 pods) and 1 mesh object.",
    ]);
    expect(statuses(report)).toMatchObject({
      "linkerd/override-target-missing": "error",
      "linkerd/scaled-to-zero": "warning",
      "linkerd/proxy-down": "unknown",
      "linkerd/issuer-expiry": "not-checked",
      "linkerd/service-missing": "ok",
    });
  });

  test("an allowed unknown is held against no rule", () => {
    const report = check(steps, { leniency: { allowedUnknowns: ["proxy-metrics"] } });
    expect(Object.values(statuses(report))).not.toContain("unknown");
  });
});

describe("the diagnose command of a finding", () => {
  test.each([
    [[typo], "svc/web:80 -n shop"],
    [[cutOff("client-0")], "deploy/client -n shop"],
    [[deploy("api.v2"), cutOff("api.v2-0")], "deploy/api.v2.shop -n shop"],
    [[deploy("api", { kind: "Rollout" }), cutOff("api-0")], "pod/api-0 -n shop"],
  ])("names what diagnose takes (%#)", (steps, args) => {
    expect(check(steps).findings.map(({ diagnose }) => diagnose)).toEqual([`meshdx diagnose ${args}`]);
  });

  test.skipIf(process.platform === "win32")("reaches a shell with its words whole", () => {
    const context = "Ann's $HOME; (eu)";
    const [{ diagnose }] = check([typo], { context }).findings;
    const { stdout } = spawnSync("sh", ["-c", `printf '%s\\n' ${diagnose}`], { encoding: "utf8" });
    expect(stdout.split("\n")).toEqual(["meshdx", "diagnose", "svc/web:80", "-n", "shop", "--context", context, ""]);
  });
});

test.each([
  ["a split to nowhere", [brokenSplit], {}],
  ["a proxy that is cut off", [operator, cutOff("client-0")], EVERYWHERE],
  ["a stale replica", [operator, staleReplica], {}],
  ["an expired issuer", [operator, issuerDaysLeft(-1)], {}],
])("losing any one answer about %s never gives healthy", (_, steps, scope) => {
  const { report, asked } = sweepWorld(steps, scope);
  expect(report.verdict).toBe("unhealthy");
  const passes = [...new Set(asked.map((key) => key.replace(/ #\d+$/, "")))].flatMap((key) =>
    (["timeout", "denied"] as const)
      // That refusal is what marks a tenant, for whom the control plane is not checked.
      .filter((kind) => !(kind === "denied" && key.includes("control-plane-component")))
      .filter((kind) => check([...steps, fault({ test: (each) => each === key }, kind)], scope).verdict === "healthy")
      .map((kind) => `${kind} ${key}`),
  );
  expect(passes).toEqual([]);
});
