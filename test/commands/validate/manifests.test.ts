import { expect, test } from "vitest";
import { isChange } from "../../../src/evidence/change-shape.js";
import { plainOf } from "../../../src/evidence/manifest.js";
import { resourceOf } from "../../../src/evidence/manifest-resources.js";
import { dice, mutated, VALID_OBJECTS, VALID_TEXT } from "../../support/generated-objects.js";
import { manifestOf, manifestsOf } from "../../support/manifests.js";

const ofKind = (apiVersion, kind) =>
  manifestsOf(VALID_TEXT).find((each) => each.apiVersion === apiVersion && each.kind === kind);

test("each valid object is checked, has no fault, and is kept as its resource keeps it", () => {
  const manifests = manifestsOf(VALID_TEXT);
  expect(manifests).toHaveLength(VALID_OBJECTS.length);
  for (const manifest of manifests) {
    expect(manifest).toMatchObject({ isChecked: true, faults: [], object: { metadata: { namespace: "shop" } } });
    expect(manifest.annotationFlaws ?? []).toEqual([]);
    expect(manifest.apiVersion).toContain(resourceOf(manifest).group);
  }
});

test("the server's defaults are in the object, and not in what is sent", () => {
  const route = ofKind("gateway.networking.k8s.io/v1", "HTTPRoute");
  expect(route.object.spec.rules[1]).toEqual({
    matches: [{ path: { type: "PathPrefix", value: "/" } }],
    backendRefs: [{ group: "", kind: "Service", name: "web", port: 80, weight: 1 }],
  });
  expect(plainOf(route).spec.rules[1]).toEqual({ backendRefs: [{ name: "web", port: 80 }] });
  expect(plainOf(route).spec.rules[0].filters[0].requestHeaderModifier.set[0].value).toBe("mesh");
  expect(ofKind("v1", "Service").object.spec.ports[1]).toEqual({
    name: "grpc",
    port: 9090,
    targetPort: 9090,
    protocol: "TCP",
  });
  expect(ofKind("apps/v1", "Deployment").object.spec.replicas).toBe(1);
});

test("context has an object if a rule reads its kind, and other YAML is counted", () => {
  const manifests = manifestsOf(`
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: a}, addressType: IPv4}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: a}, spec: {gatewayClassName: a, listeners: [{name: a, port: 80, protocol: HTTP}]}}
---
{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: a, namespace: other}}
---
{apiVersion: v2, name: chart, version: 1.0.0}
---
replicas: 3`);
  expect(
    manifests.map(({ kind, namespace, isChecked, object }) => [kind, namespace, isChecked, Boolean(object)]),
  ).toEqual([
    ["Namespace", "", false, true],
    ["EndpointSlice", "shop", false, true],
    ["Gateway", "shop", false, true],
    ["Service", "other", false, false],
    ["", "shop", false, false],
    ["", "shop", false, false],
  ]);
});

test("of an object that is given twice, both are judged and the last stays", () => {
  const [first, second] = manifestsOf(
    [VALID_OBJECTS[0], VALID_OBJECTS[0]].map((each) => JSON.stringify(each)).join(""),
  );
  expect(first).toMatchObject({ isChecked: true, replacedBy: 1 });
  expect([first.object, second.object?.kind]).toEqual([undefined, "ServiceProfile"]);
});

test("no secret reaches a manifest, even from a field that is at fault", () => {
  const manifests = manifestsOf(`
{apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {a: s3cr3t}}, stringData: {a: s3cr3t}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: s3cr3t}}
---
apiVersion: v1
kind: Pod
metadata:
  name: a
  annotations: {pin: 73737373, proxy.istio.io/config: "{proxyMetadata: {PIN: 73737373, KEY: s3cr3t}}"}
spec: {containers: [{name: a, args: [s3cr3t, 73737373], env: [{name: A, value: s3cr3t}, {name: B, value: 73737373}]}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: a, args: [s3cr3t], env: [{name: A, value: s3cr3t}]}]}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: a}
spec:
  http:
  - match: [{headers: {authorization: {regex: "s3cr3t("}, x-key: {exact: 73737373}}}]
    headers: {request: {set: {a: s3cr3t, b: 73737373}}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: b}
spec: {http: [{header: {request: {set: {a: s3cr3t}}}, match: [{headers: {cookie: {exct: s3cr3t}}}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: a}
spec:
  parentRefs: [{group: core, kind: Service, name: a}]
  rules:
  - matches: [{headers: [{name: cookie, type: RegularExpression, value: "s3cr3t("}]}]
    filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: a, value: s3cr3t, valeu: s3cr3t}]}}]
`);
  expect(manifests.map(({ faults }) => faults.length > 0)).toEqual([false, false, true, false, true, true, true]);
  expect(JSON.stringify(manifests)).not.toMatch(/s3cr3t|73737373/);
});

test("whatever is done to an object, it is judged, and what is stored of it is a sound question", () => {
  const roll = dice(7);
  let malformed = 0;
  for (let round = 0; round < 3000; round++) {
    const manifest = manifestOf(mutated(mutated(roll.pick(VALID_OBJECTS), roll), roll));
    if (!manifest.object) malformed++;
    expect(manifest.object !== undefined || manifest.faults.length > 0).toBe(true);
    const change = { manifests: [manifest], offline: true, complete: false, maxPods: 10 };
    expect(isChange(JSON.parse(JSON.stringify(change)))).toBe(true);
  }
  expect(malformed).toBeGreaterThan(300);
});
