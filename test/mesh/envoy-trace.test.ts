import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { ENDINGS, judge, tally } from "../support/envoy-agreement.js";

const world = JSON.parse(gunzipSync(readFileSync("test/recordings/envoy/calls.json.gz")).toString());

test("calls that went through a real Envoy end where the trace says", { timeout: 60_000 }, () => {
  const results = world.cases.map((each) => judge(each, world));
  const { counts, unknown } = tally(results);
  expect(results.filter(({ disagreement }) => disagreement).slice(0, 3)).toEqual([]);
  expect(unknown / results.length).toBeLessThan(0.05);
  expect(Object.keys(counts)).toEqual(expect.arrayContaining(ENDINGS));
});

test.each(["route", "cluster", "endpoint", "flags"])("the comparison notices another %s", (field) => {
  const { call, seen } = world.cases.find(
    (each) => each.seen.request?.details === "via_upstream" && judge(each, world).why === "forwarded",
  );
  expect(judge({ call, seen: { ...seen, request: { ...seen.request, [field]: "other" } } }, world).why).toBe(
    "disagreement",
  );
});
