import { expect, test } from "vitest";
import { POD_ANNOTATIONS } from "../../support/annotation-cases.js";
import { manifestOf } from "../../support/manifests.js";

const flawsOf = (apiVersion, kind, annotations, spec?) =>
  manifestOf({ apiVersion, kind, metadata: { name: "a", annotations }, spec }).annotationFlaws;
const inTemplate = (metadata) => ({ template: { metadata } });

const UNSEEN_BY_INJECTORS: typeof POD_ANNOTATIONS = [
  ["config.linkerd.io/skip-outbound-ports", "25, 3306", "ignored", '"25,3306"'],
  ["config.linkerd.io/skip-subnets", "10.0.0.1", "pod-fails"],
  ["sidecar.istio.io/inject", "disabled", "ignored", '"false"'],
  ["linkerd.io/proxy-version", "edge"],
  ["viz.linkerd.io/tap-enabled", "true"],
  ["example.org/inject", "enabled"],
];

test.each([...POD_ANNOTATIONS, ...UNSEEN_BY_INJECTORS].map((each) => [each]))(
  "%j",
  ([key, value, outcome, correction]) => {
    const flaws = flawsOf("apps/v1", "Deployment", {}, inTemplate({ annotations: { [key]: value } }));
    expect(flaws.map((flaw) => [flaw.field, flaw.outcome, flaw.correction])).toEqual(
      outcome ? [[`spec.template.metadata.annotations["${key}"]`, outcome, correction]] : [],
    );
  },
);

test("a pod's annotation on the workload itself does nothing, unless the template has it too", () => {
  const annotations = { "linkerd.io/inject": "enabled" };
  expect(flawsOf("batch/v1", "CronJob", annotations, { jobTemplate: { spec: inTemplate({}) } })).toMatchObject([
    {
      mesh: "linkerd",
      outcome: "ignored",
      problem: expect.stringContaining("spec.jobTemplate.spec.template.metadata.annotations"),
    },
  ]);
  expect(flawsOf("apps/v1", "Deployment", annotations, inTemplate({ annotations }))).toEqual([]);
  expect(flawsOf("apps/v1", "Deployment", {}, inTemplate({ labels: annotations }))).toMatchObject([
    { field: 'spec.template.metadata.labels["linkerd.io/inject"]' },
  ]);
});

test("on a Service, what linkerd/setting-ignored reports is left to it", () => {
  const outcomes = (annotations) => flawsOf("v1", "Service", annotations).map(({ outcome }) => outcome);
  expect(
    outcomes({
      "retry.linkerd.io/http": "all",
      "retry.linkerd.io/limt": "1",
      "balancer.linkerd.io/failure-accrual": "on",
    }),
  ).toEqual([]);
  expect(outcomes({ "retries.linkerd.io/limit": "1", "timeouts.linkerd.io/request": "1s" })).toEqual([
    "ignored",
    "ignored",
  ]);
  expect(outcomes({ "balancer.linkerd.io/failure-accrual-consecutive-max-penalty": "1.5s" })).toEqual(["ignored"]);
  expect(outcomes({ "config.linkerd.io/skip-inbound-ports": "25" })).toEqual(["ignored"]);
  expect(outcomes({ "networking.istio.io/exportTo": "a b" })).toEqual(["hidden"]);
  expect(outcomes({ "linkerd.io/inject": "enabled" })).toEqual([]);
  expect(outcomes({ "networking.istio.io/exportTo": "., a" })).toEqual([]);
});

test("a Namespace is only context, unless an annotation of it is at fault", () => {
  expect(flawsOf("v1", "Namespace", { "linkerd.io/inject": "enabled" })).toBeUndefined();
  expect(flawsOf("v1", "Namespace", { "linkerd.io/inject": "enable" })).toMatchObject([{ outcome: "not-injected" }]);
});
