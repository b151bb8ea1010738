import { mkdirSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { tapSubscription } from "../../src/evidence/linkerd/tap-api.js";
import { readAdmin } from "../../src/probes/admin-http.js";
import { readFromApi, sendToApi } from "../../src/probes/kube-api.js";
import { connect } from "../../src/probes/kube-connection.js";
import { loadContext } from "../../src/probes/kubeconfig.js";
import { RAW_TAP, type RawTap } from "../commands/linkerd/tap-server.js";

/** Saves what the API server sends for a tap of deploy/web, byte for byte, for a local server to send again. */
export async function captureRawTap(kubeconfig: string, namespace: string, forMs: number): Promise<void> {
  const { signal } = new AbortController();
  const kube = await connect(loadContext({ kubeconfig }, {}), {}, signal);
  const streamOf = async (name: string): Promise<RawTap["stream"]> => {
    const { path, body } = tapSubscription({ type: "deployment", namespace, name }, undefined, { maxRps: 100 });
    const response = await sendToApi(kube, { method: "POST", path, body }, AbortSignal.timeout(forMs));
    const chunks: Buffer[] = [];
    await response.forEach((chunk: Buffer) => void chunks.push(chunk)).catch(() => {});
    const error = response.headers["linkerd-error"]?.toString();
    return { status: response.statusCode ?? 0, error, body: Buffer.concat(chunks).toString("base64") };
  };
  const [stream, refusal] = await Promise.all([streamOf("web"), streamOf("private")]);
  const objects: RawTap["objects"] = {};
  const pods = `/api/v1/namespaces/${namespace}/pods`;
  for (const path of [pods, `/apis/apps/v1/namespaces/${namespace}/deployments`, "/apis/tap.linkerd.io/v1alpha1"]) {
    const answer = await readFromApi(kube, { paths: [path], asText: true }, signal);
    if (!answer.ok) throw new Error(answer.detail);
    objects[path] = String(answer.value);
  }
  const pod = /"name":"(web-\w+-\w+)"/.exec(objects[pods] ?? "")?.[1] ?? "";
  const metrics = await readAdmin(
    async () => kube,
    { peer: { namespace, pod, port: 4191 }, path: "/metrics" },
    10_000,
    signal,
  );
  if (!metrics.ok) throw new Error(metrics.detail);
  kube.agent.destroy();
  mkdirSync("test/recordings/tap", { recursive: true });
  writeFileSync(
    RAW_TAP,
    gzipSync(JSON.stringify({ objects, metrics: metrics.value, stream, refusal } satisfies RawTap)),
  );
}
