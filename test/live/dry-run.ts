import { Agent, request } from "node:https";
import { json } from "node:stream/consumers";
import { KubeConfig } from "@kubernetes/client-node";
import { shell } from "./lab.js";

/** Asks the lab's API server as its administrator, with none of meshdx's own code. */
export async function dryRunner(namespace: string) {
  const config = new KubeConfig();
  config.loadFromFile(await shell("find the kubeconfig", 'printf %s "$KUBECONFIG"'));
  const options = {};
  await config.applyToHTTPSOptions(options);
  const agent = new Agent({ keepAlive: true, maxSockets: 4 });
  const headers = { "content-type": "application/json" };

  async function dryRun(object): Promise<{ isAdmitted: boolean; code: number; body }> {
    const plural = `${object.kind.toLowerCase().replace(/cy$/, "cie").replace(/try$/, "trie")}s`;
    const root = object.apiVersion.includes("/") ? "apis" : "api";
    const url = `${config.getCurrentCluster()?.server}/${root}/${object.apiVersion}/namespaces/${namespace}/${plural}?dryRun=All&fieldValidation=Strict`;
    const response = await new Promise((resolve, reject) =>
      request(url, { ...options, agent, headers, method: "POST" }, resolve)
        .on("error", reject)
        .end(JSON.stringify(object)),
    );
    const body = await json(response).catch(() => ({ message: "no such kind" }));
    return { isAdmitted: response.statusCode === 201, code: response.statusCode, body };
  }
  return { dryRun, close: () => agent.destroy() };
}
