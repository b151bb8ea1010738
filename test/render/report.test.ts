import { stripVTControlCharacters } from "node:util";
import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import type { Finding, Report } from "../../src/diagnosis/report.js";
import { toJson, toYaml } from "../../src/render/data.js";
import { reportJunit } from "../../src/render/report-junit.js";
import { reportMarkdown } from "../../src/render/report-markdown.js";
import { reportText } from "../../src/render/report-text.js";
import { parseXml } from "../support/xml.js";

const OK = { status: "ok", detail: "no finding" } as const;

const healthy: Report = {
  schemaVersion: 1,
  verdict: "healthy",
  subject: "GET http://web/books from deploy/client in shop",
  source: { type: "live", capturedAt: "2026-01-31T12:00:00.000Z", context: "prod" },
  paths: [
    {
      caller: "deploy/client",
      target: "web:80",
      routes: [
        {
          route: "default route",
          state: "ok",
          legs: [{ backend: "web:80", share: 1, endpoints: "2 endpoints", policy: "allowed by default", state: "ok" }],
        },
      ],
      facts: ["No timeout, and no retries."],
    },
  ],
  findings: [],
  unknowns: [],
  notChecked: [],
  notes: [],
  ignored: { findings: 0, unknowns: 0 },
  axes: {
    write: { status: "not-checked", detail: "no -f" },
    behavior: OK,
    policy: OK,
    nack: { status: "not-checked", detail: "Linkerd has no NACK" },
    identity: OK,
  },
};

const symptom: Finding = {
  rule: "linkerd/backend-unresolved",
  axis: "behavior",
  stream: "get",
  severity: "error",
  message: "Get web-v3.shop.svc.cluster.local:80 ended with NotFound.",
  culprit: { kind: "Service", namespace: "shop", name: "web-v3" },
  alternatives: [],
  evidence: [],
  help: "Create the Service.",
  explains: [],
  uncheckedCauses: [],
};

const unhealthy: Report = {
  ...healthy,
  verdict: "unhealthy",
  source: { ...healthy.source, type: "recording" },
  answeredBy: "proxy",
  answeredByEvidence: ["linkerd/override-target-missing gives this status"],
  paths: [
    {
      caller: "deploy/client",
      target: "web:80",
      routes: [
        {
          route: 'route "books"',
          state: "broken",
          legs: [
            { backend: "web-v1:80", share: 2 / 3, endpoints: "2 endpoints", policy: "policy unread", state: "unknown" },
            { backend: "web-v3:80", share: 1 / 3, endpoints: "no such Service", state: "broken" },
          ],
        },
        { route: "other paths", legs: [], outcome: "404, no route", state: "broken" },
      ],
      facts: ["ServiceProfile web.shop.svc.cluster.local is in force."],
    },
  ],
  findings: [
    {
      ...symptom,
      rule: "linkerd/override-target-missing",
      stream: "get-profile",
      message: "web-v3 does not exist: its 33.3% times out at first, then goes to web-v1.",
      culprit: { kind: "ServiceProfile", namespace: "shop", name: "web", field: "spec.dstOverrides[1].authority" },
      alternatives: [symptom.culprit],
      evidence: [{ source: "GetProfile", detail: "splits 2 to 1 between web-v1 and web-v3" }],
      help: "The closest name is web-v2.",
      command: "kubectl -n shop edit serviceprofiles.linkerd.io web --context a-context-with-a-long-name",
      explains: [symptom],
    },
    {
      ...symptom,
      rule: "linkerd/issuer-expiry",
      axis: "identity",
      stream: undefined,
      severity: "warning",
      message: "The issuer expires in 2d.",
      culprit: { kind: "Secret", namespace: "linkerd", name: "linkerd-identity-issuer" },
      help: "Rotate it.",
      uncheckedCauses: ["linkerd/anchor-expiry"],
    },
  ],
  unknowns: [
    { what: "proxy-metrics shop/web-1", why: "the port-forward failed.", help: "Check that pod." },
    { what: "proxy-metrics shop/web-2", why: "the port-forward failed.", help: "Check that pod." },
  ],
  notChecked: [{ what: "control-plane", why: "you have no rights in namespace linkerd" }],
  notes: ["2 of 5 pods were sampled."],
  ignored: { findings: 1, unknowns: 2 },
  axes: {
    ...healthy.axes,
    behavior: { status: "error", detail: "1 error" },
    policy: { status: "unknown", detail: "2 unknowns" },
    identity: { status: "warning", detail: "1 warning" },
  },
};

describe.each(Object.entries({ healthy, unhealthy }))("a report that is %s", (name, report) => {
  test("as text", () => expect(reportText(report, { color: false })).toMatchFileSnapshot(`golden/${name}.txt`));
  test("as Markdown", () => expect(reportMarkdown(report)).toMatchFileSnapshot(`golden/${name}.md`));
});

test("a narrow terminal wraps prose, and never a command or the path", () =>
  expect(reportText(unhealthy, { color: false, columns: 60 })).toMatchFileSnapshot("golden/unhealthy-narrow.txt"));

test("colour changes nothing but colour", () => {
  const colored = reportText(unhealthy, { color: true });
  expect(colored).toContain("\x1b[31m");
  expect(stripVTControlCharacters(colored)).toBe(reportText(unhealthy, { color: false }));
});

test.each([
  ["error", "1"],
  ["warning", "2"],
] as const)("JUnit under --fail-on %s has %s failures, and an error for each unknown", (failOn, failures) => {
  expect(parseXml(reportJunit(unhealthy, failOn))[1]?.attributes).toMatchObject({
    failures,
    errors: "2",
    skipped: "3",
  });
});

test.each(["no", "1e3", "0o17", "1_000", "12:30", "2026-01-31", "~", "<<", "=", "a: b #c", " a\n", "\x85\u2028\x7f"])(
  "the string %j is the same string in JSON and YAML",
  (text) => {
    const value = { text, list: [text] };
    expect([JSON.parse(toJson(value)), load(toYaml(value))]).toEqual([value, value]);
  },
);

test("YAML quotes what a YAML 1.1 reader would take for a boolean", () => {
  expect(toYaml({ namespace: "no" })).toMatch(/^namespace: ["']no["']$/m);
});
