import { expect, test } from "vitest";
import { folded } from "../../../src/diagnosis/sweep/fold.js";
import { affectsLine } from "../../../src/render/wording.js";
import { recorded } from "../../support/istio-world.js";
import { backend, cutOff, deploy, operator, route, service } from "../../support/world.js";
import { check, checkIstio, outline } from "../../support/world-sweep.js";

const names = (count: number) => Array.from({ length: count }, (_, index) => `app${index}`);
const OLD = { version: "edge-24.1.1", pods: [{}, {}, {}] };

test("one fault of many proxies is one finding, with a count", () => {
  const { findings, summary } = check([
    operator,
    ...names(4).map((name) => deploy(name, OLD)),
    deploy("one", { ...OLD, pods: [{}] }),
    deploy("part", { pods: [{}, OLD] }),
  ]);
  expect(findings).toMatchObject([{ rule: "linkerd/version-skew", affects: { pods: 15 } }]);
  expect(affectsLine(findings[0])).toMatch(/^6 workloads with 15 pods \(shop\/app0, /);
  expect(summary.warnings).toBe(1);
});

test("one object that breaks several Services is one finding that lists them", () => {
  const { findings } = check([deploy("web", { ready: false }), service("alias", { selector: { app: "web" } })]);
  expect(findings.map(({ affects }) => affects.services.toSorted())).toEqual([
    ["Service shop/alias", "Service shop/web"],
  ]);
});

test("two faults of the same proxies stay apart", () => {
  expect(outline(check([operator, deploy("web", OLD), cutOff("web-0")]))).toEqual([
    "unhealthy",
    "error linkerd/proxy-cut-off Deployment/web",
    "warning linkerd/version-skew Deployment/web",
  ]);
});

test("proxies that are down for different reasons stay apart", () => {
  const down = (name: string, proxyReason: string) => deploy(name, { proxyReason });
  const { findings } = check([down("a", "ImagePullBackOff"), down("b", "OOMKilled"), down("c", "OOMKilled")]);
  const ofRule = findings.filter(({ rule }) => rule === "linkerd/proxy-down");
  expect(ofRule.map(({ affects }) => affects.workloads)).toEqual([
    ["Deployment shop/a"],
    ["Deployment shop/b", "Deployment shop/c"],
  ]);
});

test("many routes that each lack a backend of their own stay apart", () => {
  const steps = names(7).flatMap((name) => [
    backend(name),
    route(name, [{ backendRefs: [{ name: `${name}-v2`, port: 80 }] }], { parent: { name } }),
  ]);
  expect(check(steps).findings.map(({ culprit }) => culprit.name)).toEqual(names(7));
});

test("a filter that every proxy rejects is one finding that counts them", () => {
  expect(checkIstio([recorded("nack-root-namespace")]).findings).toMatchObject([
    {
      rule: "istio/config-rejected",
      culprit: { kind: "EnvoyFilter" },
      affects: { pods: 2, workloads: [expect.any(String), expect.any(String)] },
    },
  ]);
});

const finding = (name: string, more = {}) => ({
  rule: "rule",
  severity: "error",
  message: `Deployment ${name} is wrong.`,
  help: "Mend it.",
  culprit: { kind: "Deployment", namespace: "shop", name },
  evidence: [{ source: "Kubernetes", detail: "it has no status" }],
  explains: [],
  ...more,
});
const sizes = (findings, ofProxies: string[] = []) => {
  const podCounts = new Map(names(9).map((name) => [`Deployment shop/${name}`, 1]));
  return folded(findings, { podCounts }, new Set(ofProxies)).map(({ affects }) => affects.culprits.length);
};

test("objects are folded only when more than five are found wanting in the same words", () => {
  expect(sizes(names(5).map((name) => finding(name)))).toEqual([1, 1, 1, 1, 1]);
  expect(sizes(names(6).map((name) => finding(name)))).toEqual([6]);
  expect(sizes(names(6).map((name) => finding(name, { evidence: [] })))).toHaveLength(6);
});

test.each([
  ["severity", { severity: "warning" }],
  ["help", { help: "Restart it." }],
  ["rejection", { rejection: { text: "another" } }],
])("proxies whose findings differ in %s are not folded", (_, difference) => {
  expect(sizes([finding("app0", difference), finding("app1"), finding("app2")], ["rule"])).toEqual([1, 2]);
});

test("the symptoms of every folded finding are kept", () => {
  const causes = ["app0", "app1"].map((name) =>
    finding(name, { explains: [finding(name, { rule: `after-${name}` })] }),
  );
  const podCounts = new Map(causes.map(({ culprit }) => [`Deployment shop/${culprit.name}`, 1]));
  expect(folded(causes, { podCounts }, new Set(["rule"]))).toMatchObject([
    { explains: [{ rule: "after-app0" }, { rule: "after-app1" }] },
  ]);
});

test("the workloads that a rejection hits include those of which no symptom was found", () => {
  const rejected = finding("a", { rejection: { proxies: ["a-1.shop", "b-1.shop"] } });
  const owners = new Map(["a", "b"].map((name) => [`${name}-1.shop`, `Deployment shop/${name}`]));
  const podCounts = new Map([...owners.values()].map((name) => [name, 1]));
  expect(folded([rejected], { podCounts, owners }, new Set())[0].affects.workloads).toEqual([...podCounts.keys()]);
});
