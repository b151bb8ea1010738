import { describe, expect, test } from "vitest";
import { resolveHost } from "../../src/mesh/kube/dns.js";
import { sliceAddresses } from "../../src/mesh/kube/endpoints.js";
import { livePods, samplePods } from "../../src/mesh/kube/pods.js";
import { namesOf } from "../../src/mesh/kube/refs.js";
import { selects } from "../../src/mesh/kube/selectors.js";
import { findService } from "../../src/mesh/kube/services.js";
import { alias, all, deploy, fqdn, inWorld, object, operator, service, slice, statefulSet } from "../support/world.js";

describe("a name, as a pod in shop resolves it", () => {
  const cluster = [
    operator,
    statefulSet(),
    service("pay", { namespace: "store" }),
    service("db", { namespace: "db" }),
    service("primary", { namespace: "db" }),
    alias("ext", "example.com"),
    alias("loop", fqdn("loop")),
  ];

  test.each([
    ["web", "service shop/web"],
    ["web.shop.svc", "service shop/web"],
    ["web.shop.svc.cluster.local.", "service shop/web"],
    ["pay.store", "service store/pay"],
    ["pay", "missing shop/pay"],
    ["pay.stor", "missing stor/pay"],
    ["web.shop.svc.corp.example", "missing shop/web"],
    ["db", "headless shop/db"],
    ["db-0.db", "headless shop/db"],
    ["db-7.db", "headless shop/db"],
    ["db.db", "service db/db"],
    ["primary.db", "service db/primary"],
    ["10.96.0.2", "service shop/web"],
    ["10.0.2.1", "pod shop/web-0"],
    ["10-0-2-1.shop.pod.cluster.local", "pod shop/web-0"],
    ["web.", "outside"],
    ["api.github.com", "outside"],
    ["api.prod.svc.example.com", "outside"],
    ["ext", "outside"],
    ["loop", "outside"],
  ])("%s is %s", (host, expected) => {
    const found = inWorld(cluster, (evidence) => resolveHost(host, "shop", "cluster.local", evidence));
    const { namespace, name } = (found.service ?? found.pod)?.metadata ?? found;
    expect(name ? `${found.type} ${namespace}/${name}` : found.type).toBe(expected);
  });
});

describe("the endpoints that a caller on node-a, in zone a, is given", () => {
  const node = object("v1", "Node", "node-a", {}, { labels: { "topology.kubernetes.io/zone": "a" } });
  const at = (host: number, more = {}) => ({ addresses: [`10.9.0.${host}`], ...more });
  const hinted = (host: number, name: string, more = {}) => at(host, { hints: { forZones: [{ name }] }, ...more });
  const UNREADY = { conditions: { ready: false, serving: true } };
  const POD = { targetRef: { kind: "Pod", name: "p" } };
  const dualStack = all(
    slice("web", [at(1, POD)]),
    slice("web", [{ addresses: ["fd00:0::1"], ...POD }], { name: "six", addressType: "IPv6" }),
  );

  test.each([
    ["only ready counts, and unset is ready", slice("web", [at(1), at(2, UNREADY)]), {}, ["10.9.0.1:8080"]],
    ["an undeclared port is passed through", slice("web", [at(1)]), { port: 81 }, ["10.9.0.1:81"]],
    ["hints keep its zone", slice("web", [hinted(1, "a"), hinted(2, "b")]), {}, ["10.9.0.1:8080"]],
    [
      "one without a hint turns them off",
      slice("web", [hinted(1, "a"), at(2)]),
      {},
      ["10.9.0.1:8080", "10.9.0.2:8080"],
    ],
    ["so does none for its zone", slice("web", [hinted(1, "a", UNREADY), hinted(2, "b")]), {}, ["10.9.0.2:8080"]],
    [
      "Local keeps its node",
      all(
        service("web", { internalTrafficPolicy: "Local" }),
        slice("web", [at(1, { nodeName: "node-a" }), at(2, { nodeName: "b" })]),
      ),
      {},
      ["10.9.0.1:8080"],
    ],
    ["a hostname keeps one", slice("web", [at(1), at(2, { hostname: "h" })]), { hostname: "h" }, ["10.9.0.2:8080"]],
    [
      "the ready copy of two counts",
      all(slice("web", [at(1, UNREADY)]), slice("web", [at(1)], { name: "two" })),
      {},
      ["10.9.0.1:8080"],
    ],
    ["IPv6 is off by default", dualStack, {}, ["10.9.0.1:8080"]],
    ["and wins where it is on", dualStack, { ipv6: true }, ["[fd00::1]:8080"]],
  ])("%s", (_, step, query, expected) => {
    const addresses = inWorld([operator, node, step], (evidence) => {
      const web = findService({ namespace: "shop", name: "web" }, evidence);
      return sliceAddresses({ service: web, port: 80, node: "node-a", ipv6: false, ...query }, evidence);
    });
    expect(addresses.filter(({ excluded }) => !excluded).map(({ address }) => address)).toEqual(expected);
  });
});

test.each([
  [1, ["web-1"]],
  [2, ["web-4", "web-1"]],
  [4, ["web-4", "web-5", "web-1", "web-2"]],
])("a sample of %s takes the unready, then the oldest and newest, and always one that is ready", (most, expected) => {
  const pods = [{ age: 50 }, { age: 90 }, { age: 10 }, { age: 40 }, { ready: false }, { ready: false }];
  const found = inWorld([deploy("client", { pods: [] }), deploy("web", { pods })], (evidence) =>
    livePods("shop", evidence),
  );
  expect(namesOf(samplePods(found, most))).toEqual(expected);
});

test("a sample has the one pod that lacks a container", () => {
  const pods = [50, 40, 30, 20, 10].map((age) => ({ age }));
  const found = inWorld([deploy("client", { pods: [] }), deploy("web", { pods })], (evidence) =>
    livePods("shop", evidence),
  );
  const odd = { ...found[2], spec: { ...found[2].spec, containers: found[2].spec.containers.slice(1) } };
  expect(samplePods(found.with(2, odd), 2)).toContain(odd);
});

test.each([
  ["In", true, false],
  ["NotIn", false, true],
  ["Exists", true, false],
  ["DoesNotExist", false, true],
])("selector operator %s is %s with the label and %s without", (operatorName, withLabel, without) => {
  const selector = { matchExpressions: [{ key: "a", operator: operatorName, values: ["1"] }] };
  expect([selects(selector, { a: "1" }), selects(selector, {})]).toEqual([withLabel, without]);
});
