import type { Labels } from "../evidence/kube-objects.js";
import { type Observation, observed } from "../evidence/observation.js";
import { type KubeRequest, readFromApi, refusalGap, sendPatiently, transportGap } from "./kube-api.js";
import type { KubeConnection } from "./kube-connection.js";

export interface ConfigMap {
  metadata: { name: string; labels?: Labels; creationTimestamp?: string };
  data?: Labels;
  /** In base64. */
  binaryData?: Labels;
}

/** The ConfigMaps of one namespace. It has no way to change one that exists. */
export class ConfigMaps {
  readonly #path: string;

  constructor(
    private readonly connection: KubeConnection,
    namespace: string,
    private readonly signal: AbortSignal,
  ) {
    this.#path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/configmaps`;
  }

  async list(labelSelector: string): Promise<Observation<ConfigMap[]>> {
    const paths = [`${this.#path}?${new URLSearchParams({ labelSelector })}`];
    const answer = await readFromApi(this.connection, { paths, isList: true }, this.signal);
    return answer.ok ? observed((answer.value as { items: ConfigMap[] }).items) : answer;
  }

  /** False on a conflict, as when the name is taken. */
  create(map: ConfigMap, isDryRun = false): Promise<Observation<boolean>> {
    const body = Buffer.from(JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", immutable: true, ...map }));
    const path = `${this.#path}${isDryRun ? "?dryRun=All" : ""}`;
    return this.#send({ method: "POST", path, headers: { "content-type": "application/json" }, body }, 409);
  }

  /** False where it was gone already. */
  delete(name: string): Promise<Observation<boolean>> {
    return this.#send({ method: "DELETE", path: `${this.#path}/${encodeURIComponent(name)}` }, 404);
  }

  async #send(request: KubeRequest, harmless: number): Promise<Observation<boolean>> {
    try {
      const { response, body } = await sendPatiently(this.connection, request, this.signal);
      const { statusCode: status = 0 } = response;
      if (status === harmless) return observed(false);
      return status >= 200 && status < 300 ? observed(true) : refusalGap(status, body);
    } catch (error) {
      return transportGap(this.connection, error);
    }
  }
}
