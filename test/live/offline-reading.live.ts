import { afterAll, beforeAll, expect, test } from "vitest";
import { POD_ANNOTATIONS } from "../support/annotation-cases.js";
import { documentWith, READINGS } from "../support/yaml-cases.js";
import { dryRunner } from "./dry-run.js";
import { connect, shell } from "./lab.js";

// The tables that `npm test` holds meshdx to, held to the real kubectl and the real injectors.

const NAMESPACE = "offline-reading";
let server: Awaited<ReturnType<typeof dryRunner>>;

beforeAll(async () => {
  await Promise.all([connect("linkerd"), connect("istio")]);
  const create = "kubectl create namespace $1; until kubectl -n $1 get serviceaccount default; do sleep 1; done";
  await shell("make the namespace", create, NAMESPACE);
  server = await dryRunner(NAMESPACE);
}, 120_000);
afterAll(async () => {
  server?.close();
  await shell("delete the namespace", "kubectl delete namespace $1", NAMESPACE);
}, 120_000);

test.each(READINGS)("kubectl reads %s as the table says", async (spec, expected) => {
  const printed = await shell(
    "read YAML",
    'printf %s "$1" | kubectl label --local -f - a=b -o json',
    documentWith(spec),
  );
  expect(JSON.parse(printed).spec).toEqual(expected);
});

/** The spec of a pod that asks for one mesh's proxy, once it is admitted. */
async function injected(mesh: string, annotations) {
  const metadata = mesh.includes("linkerd")
    ? { annotations: { "linkerd.io/inject": "enabled", ...annotations } }
    : { annotations, labels: { "sidecar.istio.io/inject": "true" } };
  const spec = { containers: [{ name: "app", image: "app" }] };
  const { isAdmitted, body } = await server.dryRun({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "a", ...metadata },
    spec,
  });
  const text = JSON.stringify(body.spec ?? {}).replace(/kube-api-access-\w+/g, "");
  return isAdmitted ? text : undefined;
}

test.each(POD_ANNOTATIONS.map((each) => [each]))(
  "the injector treats %j as the table says",
  async ([key, value, outcome]) => {
    const [plain, annotated] = await Promise.all([injected(key, {}), injected(key, { [key]: value })]);
    const proxy = /"name":"(linkerd|istio)-proxy"/;
    expect(plain).toMatch(proxy);
    if (outcome === "ignored") expect(annotated).toBe(plain);
    else if (outcome === "not-injected") expect(annotated).not.toMatch(proxy);
    // Linkerd's injector fails open, so its failure is a pod with no proxy.
    else if (outcome === "injection-fails") expect(annotated ?? "refused").not.toMatch(proxy);
    else expect(annotated).toMatch(proxy);
  },
);
