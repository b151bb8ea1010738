import { expect, test } from "vitest";
import { ALL_NAMESPACES, get, list, NAMESPACES, PODS, SERVICES } from "../../src/evidence/kube-queries.js";
import { fewLists } from "../../src/mesh/sweep/lens.js";
import { backend, deploy, fault, inWorld, operator, type Step } from "../support/world.js";
import { sweepWorld } from "../support/world-sweep.js";

const WORLD = [operator, deploy("till", { namespace: "store" })];
const BY_NAME = list(SERVICES, "shop", { fieldSelector: "metadata.name=web" });
const BY_IP = list(PODS, ALL_NAMESPACES, { fieldSelector: "status.podIP=10.0.2.1" });

function through(isWide: boolean, queries, steps: Step[] = WORLD) {
  const entries = new Map();
  const read = (evidence) => queries.map((query) => evidence.through(fewLists(isWide)).observe(query));
  return { answers: inWorld(steps, read, entries), asked: [...entries.keys()] };
}

test.each([
  [true, [list(PODS, "shop"), list(PODS, "store"), list(PODS, "none"), BY_IP], ["list pods *"]],
  [true, ["shop", "none"].map((name) => get(NAMESPACES, ALL_NAMESPACES, name)), ["list namespaces *"]],
  [true, [list(PODS, "shop", { labelSelector: "app=web" })], ["list pods shop app=web"]],
  [false, [list(PODS, "shop"), list(PODS, "store")], ["list pods shop", "list pods store"]],
  [false, [BY_NAME, list(SERVICES, "shop", { fieldSelector: "metadata.name=none" })], ["list services shop"]],
])("it answers as the API server would, from few lists (%#)", (isWide, queries, asked) => {
  const answers = inWorld(WORLD, (evidence) => queries.map((query) => evidence.observe(query)));
  expect(through(isWide, queries)).toEqual({ answers, asked });
});

test("where the wide list is denied, the namespace's own is asked for", () => {
  expect(through(true, [list(PODS, "shop")], []).answers).toMatchObject([{ ok: true, value: [{}, {}] }]);
});

test("a list that failed is a gap in each answer, and never an empty one", () => {
  const { answers } = through(true, [list(PODS, "shop"), BY_NAME], [operator, fault(/^list /, "timeout")]);
  expect(answers).toMatchObject([{ gap: "timeout" }, { gap: "timeout" }]);
});

test("a sweep asks the API server no more for many Services and namespaces than for a few", () => {
  const reads = (count: number) => {
    const more = Array.from({ length: count }, (_, n) => [backend(`app${n}`), deploy("till", { namespace: `ns${n}` })]);
    return sweepWorld([operator, ...more.flat()], { everywhere: true }).asked.filter((key) => /^(list|get) /.test(key));
  };
  expect(reads(22).sort()).toEqual(reads(1).sort());
});
