import { describe, expect, test } from "vitest";
import { gap, observed } from "../../../src/evidence/observation.js";
import { findRules } from "../../../src/rules/index.js";
import { outline, replay } from "./replay.js";

// Real recordings, each with one thing changed that the lab cannot hold still for.

const MUTE = gap("timeout", "it did not answer", { peer: "mute" });
const REFUSED = gap("unreachable", "nothing listens", { peer: "refused" });
const DENIED = gap("denied", "forbidden");
const SP_HANDSHAKE = /^webhook-tls \S+:8443 /;
const SLICES = /^list endpointslices\S* linkerd$/;
const CONFIGURATIONS = /^list validatingwebhookconfigurations/;

const on = (pattern: RegExp, vary) => (key: string, sample: number, recorded) =>
  pattern.test(key) ? vary(sample, recorded, key) : undefined;
const all =
  (...answers) =>
  (...asked) =>
    answers.map((answer) => answer(...asked)).find(Boolean);
const editing = (pattern: RegExp, edit) =>
  on(pattern, (sample, recorded) => {
    edit(recorded.value, sample);
    return recorded;
  });
const spWebhook = (edit) =>
  editing(CONFIGURATIONS, (list, sample) =>
    edit(list.find(({ metadata }) => metadata.name.includes("sp-")).webhooks[0], sample),
  );
const spEndpoints = (edit) =>
  editing(SLICES, (slices, sample) =>
    edit(slices.find(({ metadata }) => metadata.name.includes("sp-validator")).endpoints, sample),
  );

/** Only Linkerd's webhooks were called in that recording. */
const NO_ISTIO = on(/^list \S+ istio-system$/, () => DENIED);
const check = (answer) => replay("linkerd-write-sound.operator", { check: true, answer: all(answer, NO_ISTIO) });
const checked = (answer) => outline(check(answer).report);

describe("check", () => {
  test("takes one look at a sound mesh, with one handshake for each validator and no write", () => {
    const { report, keys } = check(() => undefined);
    expect(outline(report)).toEqual([]);
    expect(keys.filter((key) => !key.startsWith("list ")).map((key) => key.split(" ")[0])).toEqual([
      "webhook-tls",
      "webhook-tls",
    ]);
    expect(keys.filter((key) => key.includes(" #"))).toEqual([]);
  });

  test.each([
    ["a replica is mute once", on(SP_HANDSHAKE, (sample) => (sample === 0 ? MUTE : undefined))],
    ["no endpoint is ready for a moment", spEndpoints((endpoints, sample) => sample === 0 && endpoints.splice(0))],
    [
      "the caBundle is about to be filled in",
      spWebhook((webhook, sample) => sample === 0 && Object.assign(webhook, { caBundle: "" })),
    ],
    ...[REFUSED, gap("unreachable", "the pod is gone")].map((failure) => [
      `the replica is being replaced, and ${failure.detail}`,
      all(
        spEndpoints(([endpoint], sample) => sample === 0 && Object.assign(endpoint.targetRef, { name: "old" })),
        on(/^webhook-tls linkerd\/old:/, () => failure),
      ),
    ]),
    [
      "a broken webhook skips the namespaces in scope",
      all(
        on(SP_HANDSHAKE, () => MUTE),
        spWebhook((webhook) => (webhook.namespaceSelector = { matchLabels: { team: "other" } })),
        on(/^list namespaces/, () => observed([{ metadata: { name: "linkerd-write-sound", labels: {} } }])),
      ),
    ],
  ])("is silent when %s", (_, answer) => {
    expect(checked(answer)).toEqual([]);
  });

  test.each([
    ["webhook configurations", CONFIGURATIONS],
    ["the mesh's namespace", /^list \S+ linkerd$/],
    ["a port-forward", /^webhook-tls /],
  ])("says not checked to a user who is denied %s", (_, pattern) => {
    const { report } = check(on(pattern, () => DENIED));
    expect(outline(report)).toEqual([]);
    expect(
      report.notChecked.map(({ what }) => what).filter((what) => /^webhooks( in linkerd)?$/.test(what)),
    ).toHaveLength(1);
  });

  test.each([
    ["stays mute", on(SP_HANDSHAKE, () => MUTE), "error webhook-unresponsive"],
    ["does not listen", on(SP_HANDSHAKE, () => REFUSED), "error webhook-unresponsive"],
    ["cannot be reached", on(SP_HANDSHAKE, () => gap("timeout", "the node is lost")), "unknown webhook"],
    [
      "fails in another way at each look",
      on(SP_HANDSHAKE, (sample) => (sample % 2 ? MUTE : REFUSED)),
      "unknown webhook",
    ],
    [
      "has only unready endpoints",
      spEndpoints(([endpoint]) => (endpoint.conditions.ready = false)),
      "error webhook-no-endpoints",
    ],
    [
      "is broken, and takes only objects with a label",
      spWebhook((webhook) => Object.assign(webhook, { caBundle: "", objectSelector: { matchLabels: { rev: "old" } } })),
      "warning webhook-certificate-invalid",
    ],
    [
      "is another's, is broken and fails open",
      spWebhook((webhook) =>
        Object.assign(webhook, { caBundle: "", name: "guard.example.com", namespaceSelector: {} }),
      ),
      "warning webhook-certificate-invalid",
    ],
  ])("reports a webhook that %s", (_, answer, expected) => {
    expect(checked(answer)).toEqual([expected]);
  });

  test.each([
    ["linkerd", true, ["error linkerd/control-plane-down > error webhook-no-endpoints"]],
    ["istio", true, ["error webhook-no-endpoints", "error istio/control-plane-down"]],
    ["linkerd", false, ["error webhook-no-endpoints", "error linkerd/control-plane-down", "warning write-forbidden"]],
  ])("with %s's control plane down too, check %s gives %j", (mesh, check, expected) => {
    const [rule] = findRules(`${mesh}/control-plane-down`);
    const draft = { culprit: { kind: "Deployment", name: mesh }, effect: "fails", message: "", evidence: [], help: "" };
    const answer = all(
      spEndpoints((endpoints) => endpoints.splice(0)),
      NO_ISTIO,
    );
    const beside = [{ rule, outcome: { scope: "", drafts: [draft] } }];
    expect(outline(replay("linkerd-write-forbidden.operator", { check, answer, beside }).report)).toEqual(expected);
  });

  test("says how many replicas are broken", () => {
    const second = spEndpoints((endpoints) =>
      endpoints.push({ addresses: ["10.9.9.9"], targetRef: { kind: "Pod", name: "two" } }),
    );
    const { findings } = check(
      all(
        second,
        on(/^webhook-tls linkerd\/two:/, () => MUTE),
      ),
    ).report;
    expect(findings.map(({ message }) => message)).toEqual([
      expect.stringMatching(/on 1 of 2 replicas, so some of the time it fails open/),
    ]);
  });

  test.each([
    ["is called by URL", { service: undefined, origin: "https://example.com" }],
    [
      "is another's, and covers no kind of a mesh",
      { name: "other", rules: [{ apiGroups: ["*"], operations: ["*"], resources: ["pods"] }] },
    ],
  ])("does not dial a webhook that %s", (_, fields) => {
    const { report, keys } = check(spWebhook((webhook) => Object.assign(webhook, fields)));
    expect(outline(report)).toEqual([]);
    expect(keys.filter((key) => SP_HANDSHAKE.test(key))).toEqual([]);
  });

  test("does not blame another's webhook that listens on its pod's address alone", () => {
    expect(
      checked(
        all(
          spWebhook((webhook) => (webhook.name = "guard.example.com")),
          on(SP_HANDSHAKE, () => REFUSED),
        ),
      ),
    ).toEqual([]);
  });

  test("warns a month before Linkerd's own certificate ends, unless cert-manager renews it", () => {
    const late = (answer) => outline(replay("linkerd-write-forbidden.operator", { daysLater: 340, answer }).report);
    expect(late(undefined)).toEqual(["warning webhook-certificate-expiring", "warning write-forbidden"]);
    const injected = editing(CONFIGURATIONS, (list) => list.map((each) => Object.assign(each, { isInjected: true })));
    expect(late(injected)).toEqual(["warning write-forbidden"]);
  });
});

describe("validate", () => {
  const withFault = (layer: string) => (change) =>
    change.manifests[0].faults.push({ layer, field: "spec.new", problem: "is wrong" });

  test.each([
    ["admin", "version", []],
    ["admin", "schema", []],
    ["admin", "unknown-field", []],
    ["admin", "validator", []],
    ["developer", "validator", []],
    ["operator", "validator", ["warning write-forbidden"]],
    ["operator", "schema", ["error schema-violated", "warning write-forbidden"]],
    ["tenant", "validator", ["error validator-denied", "warning write-forbidden"]],
  ])("for the %s, a local %s fault in an object that the server admits gives %j", (user, layer, expected) => {
    expect(outline(replay(`linkerd-write-forbidden.${user}`, { change: withFault(layer) }).report)).toEqual(expected);
  });

  test.each([
    ["linkerd-webhook-bad-cert.admin", ["error webhook-certificate-invalid > error webhook-call-failed"]],
    ["istio-webhook-missing-service.admin", ["error webhook-service-missing > error webhook-call-failed"]],
    ["linkerd-webhook-skips-namespace.admin", ["error validator-skips > error invalid-admitted"]],
    [
      "linkerd-webhook-fails-open.operator",
      ["error webhook-certificate-invalid > error invalid-admitted", "warning write-forbidden"],
    ],
    ["linkerd-sp-denied.admin", ["error validator-denied"]],
  ])("%s nests as %j", (name, expected) => {
    expect(outline(replay(name).report)).toEqual(expected);
  });

  test("a dry run that passes a webhook which fails closed outweighs a port-forward, and defers an expired certificate", () => {
    const closed = spWebhook((webhook) => (webhook.failurePolicy = "Fail"));
    const found = (variation) => outline(replay("linkerd-write-forbidden.admin", variation).report);
    expect(
      found({
        answer: all(
          closed,
          on(SP_HANDSHAKE, () => REFUSED),
        ),
      }),
    ).toEqual([]);
    expect(found({ answer: closed, daysLater: 400 })).toEqual(["warning webhook-certificate-invalid"]);
  });

  test("of two configurations with one webhook's name, the URL picks the culprit", () => {
    const { findings } = replay("istio-webhook-missing-service.admin", {
      answer: on(/^list \S+ istio-system$/, () => DENIED),
    }).report;
    expect(findings.map(({ rule, culprit }) => [rule, culprit.name])).toEqual([
      ["kube/webhook-call-failed", "istio-validator-canary"],
    ]);
  });

  test("no object is posted to a pod whose certificate does not pass, nor to another's webhook", () => {
    const reviews = (name: string) => replay(name).keys.filter((key) => key.startsWith("review "));
    expect(reviews("linkerd-webhook-fails-open.operator")).toEqual([]);
    expect(reviews("istio-write-other-denies.operator")).toEqual([expect.stringMatching(/istio-system\/istiod/)]);
  });

  test("a kind whose CRD comes with the files is not checked, and one without is refused", () => {
    const answer = on(/^api-versions linkerd.io$/, () => observed([]));
    const change = ({ manifests }) =>
      manifests.push({
        ...manifests[0],
        index: 1,
        kind: "CustomResourceDefinition",
        name: "serviceprofiles.linkerd.io",
        isChecked: false,
      });
    expect(outline(replay("linkerd-write-forbidden.admin", { answer }).report)).toEqual(["error kind-not-served"]);
    const { report } = replay("linkerd-write-forbidden.admin", { answer, change });
    expect([outline(report), report.notChecked.map(({ what }) => what)]).toEqual([[], ["dry-run of ServiceProfile"]]);
  });

  test("an invalid profile is reported where no validator is installed", () => {
    const answer = on(CONFIGURATIONS, () => observed([]));
    const { report } = replay("linkerd-write-forbidden.admin", { answer, change: withFault("validator") });
    expect(outline(report)).toEqual(["error invalid-admitted"]);
  });

  test("offline, the local faults are all there is, and nothing is asked", () => {
    const { report, keys } = replay("linkerd-sp-denied.admin", {
      change: (change) => Object.assign(change, { offline: true }),
    });
    expect([outline(report), report.notChecked.map(({ what }) => what), keys]).toEqual([
      ["error validator-denied"],
      ["dry-run"],
      [],
    ]);
  });
});
