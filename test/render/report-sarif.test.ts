import { expect, test } from "vitest";
import { reportSarif } from "../../src/render/report-sarif.js";

const finding = (more) => ({
  rule: "linkerd/no-route",
  axis: "behavior",
  severity: "error",
  message: "No route matches.",
  culprit: { kind: "HTTPRoute", namespace: "shop", name: "books" },
  alternatives: [],
  evidence: [],
  help: "Add one.",
  explains: [],
  uncheckedCauses: [],
  ...more,
});
const runOf = (more) =>
  JSON.parse(
    reportSarif(
      { verdict: "unhealthy", subject: "a", findings: [], unknowns: [], notChecked: [], notes: [], ...more },
      (file) => file,
    ),
  ).runs[0];

test("each result has its rule with help, a level, a place and a fingerprint of its own", () => {
  const alternatives = [{ kind: "Service", name: "web", file: "a.yaml", line: 4 }];
  const { results, tool } = runOf({
    findings: [finding({ rule: "istio/no-route", severity: "warning" }), finding({ alternatives }), finding()],
  });
  expect(results.map(({ ruleIndex, level }) => [tool.driver.rules[ruleIndex].id, level])).toEqual([
    ["istio/no-route", "warning"],
    ["linkerd/no-route", "error"],
    ["linkerd/no-route", "error"],
  ]);
  expect(tool.driver.rules.map(({ help }) => help.text)).toEqual(Array(2).fill(expect.stringContaining("Fix: ")));
  expect(results[0].locations[0].physicalLocation.artifactLocation.uri).toBe("objects/shop/HTTPRoute/books");
  expect(results[1].relatedLocations[0].physicalLocation).toEqual({
    artifactLocation: { uri: "a.yaml" },
    region: { startLine: 4 },
  });
  expect(new Set(results.map(({ partialFingerprints }) => JSON.stringify(partialFingerprints))).size).toBe(3);
});

test("text from a cluster is no link, markup or placeholder", () => {
  const [{ message }] = runOf({ findings: [finding({ message: "[a](http://b) <img> {0}\u001b" })] }).results;
  expect(message.text.split("\n")[0]).toBe("[a\\](http://b) <img> {{0}}\\u001b");
  expect(message.markdown.split("\n")[0]).toBe("\\[a\\](http\\://b) \\<img\\> {{0}}\\\\u001b");
});

test("an unknown is a notification, and the run is then not a success", () => {
  const [invocation] = runOf({ unknowns: [{ what: "pods", why: "denied", help: "Ask." }] }).invocations;
  expect(invocation).toMatchObject({
    executionSuccessful: false,
    toolExecutionNotifications: [{ level: "warning", message: { text: "Unknown: pods: denied\nAsk." } }],
  });
  expect(runOf({}).invocations[0].executionSuccessful).toBe(true);
});
