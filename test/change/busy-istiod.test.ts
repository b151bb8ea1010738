import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { examineRound } from "../../src/change/gate/round.js";
import { Evidence } from "../../src/evidence/evidence.js";
import { gap, observed } from "../../src/evidence/observation.js";
import { parseRecording } from "../../src/evidence/recording.js";

// A real gate's first round, straight after a route to web-v1 was applied, while another namespace changed three times a
// second. istiod was seen to push only after the Envoys had been read.
const text = readFileSync(new URL("../recordings/gate/istio.busy.json", import.meta.url), "utf8");

/** Replays it with other answers under the keys that match. */
function round(pattern?: RegExp, change?) {
  const recording = parseRecording(text, "busy");
  const keys = [...recording.entries.keys()].filter((key) => pattern?.test(key));
  if (pattern) expect(keys).not.toEqual([]);
  for (const key of keys) {
    const entry = recording.entries.get(key);
    const answer = change(entry.read().value);
    recording.entries.set(key, { ...entry, read: () => answer });
  }
  return examineRound(recording.question, new Evidence(recording));
}

const replacing = (from: string, to: string) => (value) => {
  expect(JSON.stringify(value)).toContain(from);
  return observed(JSON.parse(JSON.stringify(value).replaceAll(from, to)));
};
const lost = () => gap("timeout", "by the test");
const OLD_ROUTE = replacing('"cluster":"outbound|80||web-v1.', '"cluster":"outbound|80||web-v2.');

test("Envoys that held what is served after the push need no second round", () => {
  const { awaited, examination } = round();
  expect(awaited).toBeUndefined();
  expect(examination.runs.filter(({ outcome }) => outcome.drafts?.length !== 0 && outcome.drafts)).toEqual([]);
});

test.each([
  ["one Envoy was read before the change reached it", /^envoy-config istio-g\/client/, OLD_ROUTE],
  [
    "all that was read before the push agrees, on the old route",
    /^envoy-config istio-g|^xds (?!.* pushed$)/,
    OLD_ROUTE,
  ],
  ["what is served after the push is not known", /^xds .* as client.* pushed$/, lost],
  ["nor is the sync state", /^istiod-sync \S+ pushed$/, lost],
  [
    "a proxy that the change reaches was not read",
    /^list pods istio-system$/,
    (pods) => observed(pods.filter(({ metadata }) => metadata.labels.app === "istiod")),
  ],
])("it waits if %s", (_, pattern, change) => {
  expect(round(pattern, change).awaited).toMatch(/has yet to push it/);
});
