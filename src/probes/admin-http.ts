import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { gap, type Observation, observed } from "../evidence/observation.js";
import { type Peer, peerName } from "../evidence/query.js";
import { formatDuration } from "../support/duration.js";
import { codeOf, messageOf } from "../support/errors.js";
import { splitHostPort } from "../support/ip.js";
import { readBody } from "./http-body.js";
import type { KubeConnection } from "./kube-connection.js";
import { openTunnel } from "./port-forward.js";

/**
 * A GET on an admin port. `patienceMs` bounds the wait for its headers, once a pod's tunnel is open. `kube` is called
 * only for a pod, so that an address needs no kubeconfig.
 */
export async function readAdmin(
  kube: () => Promise<KubeConnection>,
  { peer, path }: { peer: Peer; path: string },
  patienceMs: number,
  signal: AbortSignal,
): Promise<Observation<string>> {
  const opened = "address" in peer ? undefined : await openTunnel(await kube(), peer, patienceMs, signal);
  if (opened && !opened.ok) return opened;
  const tunnel = opened?.value;
  const patience = AbortSignal.timeout(patienceMs);
  const headers = { host: "address" in peer ? peer.address : `localhost:${peer.port}`, "accept-encoding": "gzip" };
  const way = tunnel ? { createConnection: () => tunnel } : { ...splitHostPort(peerName(peer)), agent: false, signal };
  const outgoing = request({ path, headers, ...way }).end();
  try {
    outgoing.on("error", () => {});
    const [response] = (await once(outgoing, "response", { signal: patience })) as [IncomingMessage];
    const body = await readBody(response);
    return response.statusCode === 200
      ? observed(body)
      : gap("unreachable", `GET ${path} gave HTTP ${response.statusCode}`);
  } catch (error) {
    if (codeOf(error) === "ECONNREFUSED")
      return gap("unreachable", `nothing listens on ${peerName(peer)}`, { peer: "refused" });
    if (!patience.aborted) return tunnel?.failure ?? gap("unreachable", `GET ${path} was cut: ${messageOf(error)}`);
    const detail = `${peerName(peer)} ${tunnel ? "accepted the connection and " : ""}did not answer in ${formatDuration(patienceMs)}`;
    return gap("timeout", detail, { peer: "mute" });
  } finally {
    (tunnel ?? outgoing).destroy();
  }
}
