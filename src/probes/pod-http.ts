import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { gap, type Observation, observed } from "../evidence/observation.js";
import { type PodPort, peerName } from "../evidence/query.js";
import { formatDuration } from "../support/duration.js";
import { messageOf } from "../support/errors.js";
import { readBody } from "./http-body.js";
import type { KubeConnection } from "./kube-connection.js";
import { openTunnel } from "./port-forward.js";

/** A GET on a pod's admin port. `patienceMs` bounds the wait for its headers, once the tunnel is open. */
export async function readFromPod(
  connection: KubeConnection,
  peer: PodPort,
  path: string,
  patienceMs: number,
  signal: AbortSignal,
): Promise<Observation<string>> {
  const opened = await openTunnel(connection, peer, patienceMs, signal);
  if (!opened.ok) return opened;
  const tunnel = opened.value;
  const patience = AbortSignal.timeout(patienceMs);
  try {
    const headers = { host: `localhost:${peer.port}`, "accept-encoding": "gzip" };
    const outgoing = request({ path, headers, createConnection: () => tunnel }).end();
    outgoing.on("error", () => {});
    const [response] = (await once(outgoing, "response", { signal: patience })) as [IncomingMessage];
    const body = await readBody(response);
    return response.statusCode === 200
      ? observed(body)
      : gap("unreachable", `GET ${path} gave HTTP ${response.statusCode}`);
  } catch (error) {
    if (!patience.aborted) return tunnel.failure ?? gap("unreachable", `GET ${path} was cut: ${messageOf(error)}`);
    const detail = `${peerName(peer)} accepted the connection and did not answer in ${formatDuration(patienceMs)}`;
    return gap("timeout", detail, { peer: "mute" });
  } finally {
    tunnel.destroy();
  }
}
