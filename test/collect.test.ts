import { expect, test } from "vitest";
import { collect } from "../src/collect/collect.js";
import { ahead } from "../src/evidence/attempt.js";
import { derived } from "../src/evidence/evidence.js";
import { observed } from "../src/evidence/observation.js";
import { Redactor } from "../src/evidence/redactor.js";

const query = (key: string) => ({
  key,
  what: key,
  request: { probe: "given", value: key },
  keep: (answer) => answer,
  decode: (kept) => kept,
});

/** The window outlasts the deadline, so whatever waits for it gets no answer. */
const collected = (judge) =>
  collect({ capturedAt: new Date().toISOString(), entries: new Map() }, judge, {
    probe: async ({ value }) => observed(value),
    redactor: new Redactor(),
    windowMs: 3_600_000,
    timeoutMs: 500,
    deadline: AbortSignal.timeout(500),
  });

test("a new look waits a window only for what was asked before", async () => {
  const answers = await collected((evidence) => {
    const third = evidence.later().later().afresh();
    return [
      evidence.maybe(query("old")),
      third.maybe(query("new")),
      third.maybe(query("old")),
      third.later().maybe(query("other")),
    ];
  });
  expect(answers).toEqual(["old", "new", undefined, undefined]);
});

test("a later sample waits, even of what was never asked", async () => {
  expect(await collected((evidence) => evidence.later().maybe(query("new")))).toBeUndefined();
});

test("a step that waits runs again only after an answer has come", async () => {
  let runs = 0;
  const step = derived((_, evidence) => {
    runs++;
    return evidence.need(query("a")) + evidence.need(query("b"));
  });
  const subject = {};
  const result = await collected((evidence) => {
    for (let rule = 0; rule < 5; rule++) ahead(() => step(subject, evidence));
    return step(subject, evidence);
  });
  expect([result, runs]).toEqual(["ab", 3]);
});
