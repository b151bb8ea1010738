import { describe, expect, test } from "vitest";
import { lookAt, type Unit } from "../../../src/diagnosis/sweep/looks.js";
import { MissingEvidence, Pending } from "../../../src/evidence/attempt.js";
import { Evidence } from "../../../src/evidence/evidence.js";
import { list, PODS } from "../../../src/evidence/kube-queries.js";
import { gap } from "../../../src/evidence/observation.js";
import { atFirst, deploy, fault, operator } from "../../support/world.js";
import { check, outline, staleReplica, sweepWorld } from "../../support/world-sweep.js";

const RUNS = {
  clean: { drafts: [] },
  found: { drafts: [{}] },
  elsewhere: { drafts: [{}], scope: "other" },
  lost: { obstacle: new MissingEvidence("pod", gap("unreachable", "gone")) },
  late: { obstacle: new MissingEvidence("pod", gap("timeout", "slow")) },
};

function newLooks() {
  const evidence = new Evidence({ capturedAt: "", entries: new Map() });
  return [evidence.atGlance(), evidence.afresh(), evidence.afresh()] as const;
}

/** Each unit's script says what its rules give at each look, in one word for each, joined by "+". */
function looked(script: string, { units = 1, view = "held" } = {}) {
  const looks = newLooks();
  const taken = new Set<number>();
  const unit = (): Unit => ({
    run(evidence) {
      taken.add(looks.indexOf(evidence));
      const words = script.split(" ")[looks.indexOf(evidence)].split("+");
      if (words[0] === "resample") evidence.later().observe(list(PODS, "shop"));
      return words.map((word, id) => ({ word, rule: { id, views: [view] }, outcome: { scope: "", ...RUNS[word] } }));
    },
  });
  const runs = lookAt(Array.from({ length: units }, unit), looks);
  return { looks: taken.size, kept: [...new Set(runs.map(({ word }) => word))].join("+") };
}

test.each([
  ["a clean glance is enough", "clean", "clean"],
  ["a timeout is not waited for twice", "late", "late"],
  ["a finding that has gone is dropped", "found clean", "clean"],
  ["a finding that stays is kept", "found found", "found"],
  ["a finding that cannot be confirmed is unknown", "found late", "late"],
  ["a rule that wants a second sample starts afresh", "resample found", "found"],
  ["a lost pod is looked for again", "lost clean", "clean"],
  ["a pod that stays lost is unknown", "lost lost lost", "lost"],
])("%s", (_, script, kept) => {
  expect(looked(script)).toEqual({ looks: script.split(" ").length, kept });
});

test("a finding in the objects alone needs no second look", () => {
  expect(looked("found", { view: "declared" })).toEqual({ looks: 1, kept: "found" });
});

test.each([
  ["both find is kept", "found found found", "found"],
  ["the last no longer finds is dropped", "found found clean", "clean"],
  ["only the last finds is dropped", "found found elsewhere", ""],
  ["the last finds behind a pod that was lost is kept", "found lost found", "found"],
  ["the last finds where the other timed out is kept", "found+found found+late clean+found", "clean+found"],
])("over many units a second look is repeated, and what %s", (_, script, kept) => {
  expect(looked(script, { units: 13 })).toEqual({ looks: 3, kept });
});

test("only a few units wait for answers at once, and progress counts the finished ones", () => {
  let started = 0;
  const waiting = (): Unit => ({
    run() {
      started++;
      throw new Pending();
    },
  });
  const told: number[][] = [];
  const units = [{ run: () => [] }, ...Array.from({ length: 50 }, waiting)];
  expect(() => lookAt(units, newLooks(), (...progress) => told.push(progress))).toThrow(Pending);
  expect({ started, told }).toEqual({ started: 6, told: [[0, 1, 51]] });
});

describe("in a cluster", () => {
  test("a healthy one is read once", () => {
    expect(sweepWorld([operator]).asked.filter((key) => key.includes(" #"))).toEqual([]);
  });

  test("a replica that is behind for a moment raises nothing, and one that stays so is named", () => {
    expect(outline(check([operator, atFirst(staleReplica)]))).toEqual(["healthy"]);
    expect(outline(check([operator, staleReplica]))).toEqual([
      "unhealthy",
      "error linkerd/replica-stale Deployment/linkerd-destination",
    ]);
  });

  test("a pod that was replaced after the list raises nothing, and one that cannot be reached is unknown", () => {
    const lost = fault(/^metrics shop\/web-1:/, "unreachable");
    const twoPods = deploy("web", { pods: [{}, {}] });
    expect(outline(check([operator, lost, atFirst(twoPods)]))).toEqual(["healthy"]);
    expect(outline(check([operator, lost, twoPods]))).toEqual(["unknown", "unknown proxy-metrics shop/web-1"]);
  });
});
