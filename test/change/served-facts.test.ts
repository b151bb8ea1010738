import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { callDifferences, portDifferences } from "../../src/change/convergence/linkerd.js";
import { optional } from "../../src/evidence/attempt.js";
import { Evidence } from "../../src/evidence/evidence.js";
import { parseRecording } from "../../src/evidence/recording.js";
import { readyReplicas } from "../../src/mesh/linkerd/control-plane.js";
import { gatesOf } from "../../src/mesh/linkerd/gates.js";
import { legsOf } from "../../src/mesh/linkerd/legs.js";
import { planOf } from "../../src/mesh/linkerd/plan.js";
import { routingOf } from "../../src/mesh/linkerd/routing.js";

const FOLDER = new URL("../recordings/linkerd/", import.meta.url);

// A gate waits until the two are equal, so a slip in either reading would make it wait for ever.
test("all that a real Linkerd served is what the objects declare, unless a replica was stale", () => {
  const compared = readdirSync(FOLDER)
    .filter((name) => name.endsWith(".operator.json"))
    .flatMap((name) => {
      const recording = parseRecording(readFileSync(new URL(name, FOLDER), "utf8"), name);
      const evidence = new Evidence(recording);
      const calls = planOf(recording.question, evidence).calls.flatMap((each) => (each.ok ? each.value : []));
      return calls.flatMap((call) =>
        readyReplicas(call.install, "destination", evidence).flatMap((replica) => {
          const gates =
            optional(() => legsOf(routingOf(call, evidence), evidence).flatMap((leg) => gatesOf(leg, evidence))) ?? [];
          const found = [
            optional(() => callDifferences(call, replica, false, evidence)),
            ...gates.map(({ view }) => optional(() => portDifferences(view, replica, evidence))),
          ];
          return found.flatMap((differences) => (differences ? [{ name, differences }] : []));
        }),
      );
    });
  expect(compared.length).toBeGreaterThan(100);
  expect(compared.filter(({ name, differences }) => differences.length > 0 && !/stale|frozen|hung/.test(name))).toEqual(
    [],
  );
});
