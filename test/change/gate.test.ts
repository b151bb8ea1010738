import { describe, expect, test } from "vitest";
import { examineRound, NO_MEMORY } from "../../src/change/gate/round.js";
import { baselineOf } from "../../src/change/harm.js";
import { readBaseline } from "../../src/commands/change/baseline.js";
import { parseExpectations } from "../../src/commands/change/expectation-file.js";
import { STRICT } from "../../src/diagnosis/leniency.js";
import { toReport } from "../../src/diagnosis/verdict.js";
import { Redactor } from "../../src/evidence/redactor.js";
import { reportJunit } from "../../src/render/report-junit.js";
import { manifestsOf } from "../support/manifests.js";
import * as w from "../support/world.js";
import { filesOf, outlineOf } from "../support/world-change.js";

const watch = { sweeps: [{ namespace: "shop", everywhere: false, maxPods: 5, skipsValidators: true }], envoys: [] };
/** The constructed world's user is a tenant, for whom the control plane's part is a wait. */
const WAITED = { ...NO_MEMORY, written: { at: 0, writes: [] } };
const expectations = (text: string) =>
  parseExpectations(text, "calls.yaml", { namespace: "shop", redactor: new Redactor() });

function round(live: w.Step[], files?: w.Step[], more = {}) {
  const change = files && { manifests: manifestsOf(filesOf(...files)), offline: false, complete: false, maxPods: 5 };
  const gate = { watch, change, absent: false, waitsForDrain: false, expectations: [], memory: WAITED, ...more };
  const { examination, awaited } = w.inWorld(live, (evidence) => examineRound(gate, evidence));
  const report = toReport(examination, { type: "live", capturedAt: "", context: "" }, STRICT);
  return { awaited, report, outline: outlineOf(report) };
}

/** With the defaults that the API server would add. */
const to = (name: string, more = {}) => [
  w.prefix("/", { backendRefs: [{ group: "", kind: "Service", name, port: 80, weight: 1 }], ...more }),
];
const good = w.route("books", to("web", { timeouts: { request: "2s" } }));
const neighbour = w.all(w.backend("books"), w.route("other", to("gone"), { parent: { name: "books" } }));
const OLD = {
  rule: "linkerd/backend-invalid",
  message: "",
  culprit: { kind: "HTTPRoute", group: "gateway.networking.k8s.io", namespace: "shop", name: "other" },
};

describe("what it waits for", () => {
  test("a good change passes", () => {
    expect(round([good], [good])).toMatchObject({ awaited: undefined, report: { verdict: "healthy" } });
  });

  test("the write, or the deletion", () => {
    expect(round([w.route("books", to("web"))], [good])).toMatchObject({
      awaited: expect.any(String),
      outline: ["error kube/not-written HTTPRoute/books"],
    });
    expect(round([good], [good], { absent: true })).toMatchObject({
      awaited: expect.any(String),
      outline: ["error change/not-deleted HTTPRoute/books"],
    });
    expect(round([], [good], { absent: true })).toMatchObject({ awaited: undefined, outline: [] });
  });

  test("a replica that serves the old routes, even of a route that has no status yet", () => {
    for (const live of [good, w.route("books", to("web", { timeouts: { request: "2s" } }), { refused: "unseen" })]) {
      const { awaited, outline } = round([w.operator, live], [good]);
      expect([awaited, outline]).toEqual([
        expect.stringContaining("replica linkerd-destination-0"),
        ["error change/not-converged Deployment/linkerd-destination"],
      ]);
    }
  });

  test("a rollout, without holding its unready pods against it", () => {
    const starting: w.Step = (world) => {
      for (const each of world.all("Deployment")) each.status = { replicas: 1, updatedReplicas: 1 };
    };
    expect(round([w.deploy("web", { ready: false }), starting], [w.deploy("web")]).awaited).toMatch(
      /Deployment web is still rolling out/,
    );
  });

  test("a control plane that cannot be asked", () => {
    expect(round([good], [good], { memory: NO_MEMORY }).awaited).toMatch(/cannot be asked/);
  });
});

describe("what it holds against a change", () => {
  test("config of its own that fails, or does nothing", () => {
    const [failing, idle] = [
      w.route("books", to("gone")),
      w.profile({ routes: [w.profileRoute("/a")] }, { name: w.fqdn("wbe") }),
    ];
    expect(round([failing], [failing])).toMatchObject({
      awaited: undefined,
      outline: ["error linkerd/backend-invalid HTTPRoute/books"],
    });
    expect(round([idle], [idle]).outline).toEqual(["error linkerd/profile-misnamed ServiceProfile/wbe"]);
  });

  test("a neighbour's error only with no file, or when a baseline lacks it", () => {
    const error = ["error linkerd/backend-invalid HTTPRoute/other"];
    const [clean, known] = [[], [OLD]].map((errors) => ({ baseline: baselineOf("before", errors, []) }));
    const live = [good, neighbour];
    expect(
      [round(live, [good]), round(live), round(live, [good], clean), round(live, [good], known)].map(
        ({ outline }) => outline,
      ),
    ).toEqual([[], error, error, []]);
  });

  test("an old error that turned unknown is not fixed", () => {
    const baseline = baselineOf("before", [OLD], []);
    expect(round([good], [good], { baseline }).report.notes.join()).toMatch(/Fixed, of the errors in before/);
    const remote = w.service("books", { labels: { "mirror.linkerd.io/mirrored-service": "true" } });
    const { verdict, notes } = round([good, remote], [good], {
      baseline: { ...baseline, unknowns: ["multicluster shop/books"] },
    }).report;
    expect([verdict, notes.join()]).toEqual(["unknown", expect.stringMatching(/Not known to be fixed/)]);
  });
});

test("the latest baseline of two namespaces has the errors of both, and a shared one once", async () => {
  const error = (name: string) => ({ rule: "linkerd/x", message: "", culprit: { kind: "Service", name } });
  const version = (id: string, scope: string, ...names: string[]) => ({
    id,
    scope,
    errors: names.map(error),
    unknowns: [],
  });
  const versions = [version("3", "a", "own", "shared"), version("1", "a", "old"), version("2", "b", "other", "shared")];
  const { baseline } = await readBaseline("latest", async () => versions);
  expect(baseline.errors.map(({ label }) => label.split(" ").at(-1))).toEqual(["own", "shared", "other"]);
});

describe("expectations", () => {
  const tried = (asserted: string, ...live: w.Step[]) =>
    round([good, ...live], [good], {
      expectations: expectations(`{from: deploy/client, url: "http://web/books", ${asserted}}`),
    });
  const locked = w.all(w.server(), w.allowIdentities([w.identity("other")]));

  test.each([
    "backend: web",
    "backend: [web.shop:80]",
    "backend: {web: 100%}",
    "allowed: true",
    "timeout: 2000ms",
    "retries: false",
    "retries: 0",
  ])("%s is met", (asserted) => {
    expect(tried(asserted)).toMatchObject({ outline: [], report: { expectations: [{ status: "met" }] } });
  });

  test.each([
    ["backend: web-v2", "HTTPRoute/books", /goes to web, and should go to web-v2/],
    ["backend: {web: 9, web-v2: 1}", "HTTPRoute/books", /should go to web \(90%\) and web-v2 \(10%\)/],
    ["timeout: none", "HTTPRoute/books", /has a timeout of 2s, and should have no timeout/],
    ["retries: true", "HTTPRoute/books", /has no retries/],
    ["allowed: false", "Expectation/GET http://web/books from deploy/client", /is admitted/],
  ])("%s is not", (asserted, culprit, words) => {
    const { outline, report } = tried(asserted);
    expect([outline, report.findings[0].message]).toEqual([
      [`error change/expectation-unmet ${culprit}`],
      expect.stringMatching(words),
    ]);
    expect(reportJunit(report, "error")).toMatch(/classname="meshdx.expectation" name="GET [^"]*"><failure/);
  });

  test("a denial fails a call that should work, and meets one that should not", () => {
    expect(tried("backend: web", locked).outline).toEqual([
      "error linkerd/request-denied MeshTLSAuthentication/callers",
    ]);
    expect(tried("allowed: false", locked).outline).toEqual([]);
  });

  test.each([
    ["", /holds no call/],
    ["- url: http://web/", /calls.yaml:1: this call asserts nothing/],
    ["- url: http://web/\n  backnd: web", /calls.yaml:2: a call here has no backnd/],
    ["- url: http://web/\n  timeout: 5", /calls.yaml:2: timeout must be a duration/],
    ["- url: http://web/\n  allowed: true\n  headers: {x-version: 1.10}", /calls.yaml:3: headers must map/],
    ["- url: ftp://web/\n  allowed: yes", /calls.yaml:1: .*scheme/],
    ["- url: http://web/\n  backend: {a: 0}", /calls.yaml:2: backend must be/],
  ])("%j is refused", (text, message) => {
    expect(() => expectations(text)).toThrow(message);
  });

  test("a credential in a call is not kept", () => {
    expect(
      JSON.stringify(
        expectations("{url: 'http://u:s3cr3t@web/?token=s3cr3t', headers: {authorization: s3cr3t}, allowed: true}"),
      ),
    ).not.toContain("s3cr3t");
  });
});
