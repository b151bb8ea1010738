import { expect, test } from "vitest";
import { admissionsOf } from "../../src/change/guard/denials.js";
import { doubtsOf } from "../../src/change/guard/doubts.js";
import { Vigil } from "../../src/change/guard/vigil.js";
import { stateOf } from "../../src/change/state.js";
import { STRICT } from "../../src/diagnosis/leniency.js";
import { toReport } from "../../src/diagnosis/verdict.js";
import * as w from "../support/world.js";

const LIMITS = {
  maxNackRatio: 0.05,
  maxDrift: 0,
  maxDenied: 0.25,
  minHealthy: 0.7,
  maxNewErrors: 0,
  tolerance: 10_000,
};
const watch = { sweeps: [{ namespace: "shop", everywhere: false, maxPods: 5, skipsValidators: true }], envoys: [] };

/** One sample every five seconds. Each is the steps of its cluster, and what a proxy has counted. */
function guard(
  samples: { steps?: w.Step[]; counts?: [accepted: number, rejected: number, process?: string] }[],
  limits = {},
) {
  const vigil = new Vigil({ ...LIMITS, ...limits }, STRICT, {});
  const outlooks = samples.map(({ steps = [], counts: [accepted, rejected, key = "first"] = [0, 0] }, index) => {
    const look = { watch, lacking: vigil.lacking };
    const updates = [{ key, owner: { kind: "Deployment", namespace: "shop", name: "web" }, accepted, rejected }];
    const seen = w.inWorld(steps, (evidence) => ({
      ...stateOf(look, evidence),
      admissions: admissionsOf(watch, evidence),
    }));
    return vigil.add({ ...seen, updates, at: index * 5000 });
  });
  const last = outlooks.at(-1);
  const report = toReport(last.examination, { type: "live", capturedAt: "", context: "" }, STRICT);
  const states = (name: string) =>
    outlooks.map(({ signals }) => signals.find((each) => each.name === name).state).join(" ");
  return { ...last, states, report, found: report.findings.map(({ rule }) => rule) };
}

const counted = (...all: [number, number, string?][]) => guard(all.map((counts) => ({ counts })));
const inTurn = (...all: w.Step[][]) => guard(all.map((steps) => ({ steps })));
const broken = [w.route("books", [{ backendRefs: [{ name: "gone", port: 80 }] }])];

test.each<[string, [number, number, string?][], string]>([
  [
    "one that stands, though it is not sent again",
    [
      [5, 0],
      [5, 1],
      [5, 1],
      [5, 1],
    ],
    "ok over over breach",
  ],
  [
    "one that is mended",
    [
      [5, 0],
      [5, 1],
      [6, 1],
      [6, 1],
    ],
    "ok over ok ok",
  ],
  [
    "every other push",
    [
      [5, 0],
      [6, 1],
      [7, 2],
      [8, 3],
    ],
    "ok over over breach",
  ],
  [
    "those from before the watch",
    [
      [5, 40],
      [5, 40],
      [6, 40],
      [6, 40],
    ],
    "ok ok ok ok",
  ],
  [
    "those of a restarted proxy",
    [
      [50, 0],
      [1, 3, "second"],
      [1, 3, "second"],
      [1, 3, "second"],
    ],
    "ok ok ok ok",
  ],
  [
    "a counter that starts again",
    [
      [50, 0],
      [1, 3],
      [1, 3],
      [1, 3],
    ],
    "ok ok ok ok",
  ],
])("rejections: %s", (_, counts, states) => {
  expect(counted(...counts).states("nacks")).toBe(states);
});

test("a new error is a breach once it has lasted, and is reported as the cause", () => {
  const { states, found } = inTurn([], broken, broken, broken);
  expect([states("errors"), found]).toEqual(["ok over over breach", ["linkerd/backend-invalid"]]);
});

test("a blip is not, and nor is an error that was there at the start", () => {
  expect(inTurn([], broken, [], broken, broken)).toMatchObject({ found: [], report: { verdict: "healthy" } });
  const { states, report } = inTurn(broken, broken, broken, broken);
  expect([states("errors"), states("endpoints"), report.notes.join()]).toEqual([
    "ok ok ok ok",
    "ok ok ok ok",
    expect.stringContaining("linkerd/backend-invalid"),
  ]);
});

const pods = (...ready: boolean[]) => w.deploy("web", { pods: ready.map((each) => ({ ready: each })) });
const rolling: w.Step = (world) => {
  for (const each of world.all("Deployment")) each.status = { replicas: 5, updatedReplicas: 2 };
};

test("too few healthy endpoints are a breach, and what a rolling update takes away is not", () => {
  const [whole, half, most] = [
    pods(true, true, true, true),
    pods(true, true, false, false),
    pods(true, true, true, false),
  ];
  expect(inTurn([whole], [half], [half], [half]).found).toEqual([
    "change/endpoints-unhealthy",
    "linkerd/proxy-uncertified",
  ]);
  const strictly = (...steps: w.Step[]) =>
    guard(
      [[whole], steps].map((each) => ({ steps: each })),
      { minHealthy: 1 },
    ).states("endpoints");
  expect([strictly(most), strictly(most, rolling)]).toEqual(["ok over", "ok ok"]);
});

test("a scope that could not be seen is not in order", () => {
  const blind = [w.fault(/^list services/, "timeout")];
  const { states, wasBlind } = inTurn([], blind, blind, blind, []);
  expect([states("errors"), wasBlind]).toEqual(["ok unknown unknown unknown ok", true]);
  expect(inTurn([], blind, []).wasBlind).toBe(false);
});

test("a watch that ends over a threshold does not pass", () => {
  expect([inTurn([], broken), inTurn([], broken, []), inTurn([], broken, broken, broken)].map(doubtsOf)).toMatchObject([
    [{ what: "watch" }],
    [],
    [],
  ]);
});

test.each([
  ["a lock-out after a long calm", "0/0 9000/0 9000/20 9000/40 9000/60", "ok ok over over breach"],
  ["one burst", "0/0 100/50 200/50 300/50", "ok over ok ok"],
  ["a few among many calls", "0/0 100/10 200/20 300/30", "ok ok ok ok"],
  ["a stray caller", "0/0 0/1 0/2 0/3", "ok ok ok ok"],
  ["those from before the watch", "0/500 10/500 20/500 30/500", "ok ok ok ok"],
])("denials: %s", (_, totals, expected) => {
  const labels = { target_port: 8080, client_id: w.identity("client"), route_name: "default" };
  const sample = (total: string) =>
    ["allow", "deny"].map((decision, index) =>
      w.metric("web-0", `inbound_http_authz_${decision}_total`, labels, Number(total.split("/")[index])),
    );
  const { states, found } = inTurn(...totals.split(" ").map(sample));
  expect([states("denials"), found]).toEqual([expected, expected.endsWith("breach") ? ["change/calls-denied"] : []]);
});
