import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { connect, type DetailedPeerCertificate, type TLSSocket } from "node:tls";
import type { WebhookAnswer, WebhookRequest } from "../../evidence/admission/requests.js";
import { gap, type Observation, observed } from "../../evidence/observation.js";
import { peerName } from "../../evidence/query.js";
import { formatDuration } from "../../support/duration.js";
import { codeOf, messageOf } from "../../support/errors.js";
import { readBody } from "../http-body.js";
import type { KubeConnection } from "../kube-connection.js";
import { openTunnel } from "../port-forward.js";

const GOODBYE_MS = 200;
/** Ample for a handshake, and short enough for a second look within any deadline. */
const MOST_PATIENCE_MS = 4000;

function chainOf(leaf: DetailedPeerCertificate): string {
  const chain = new Set<DetailedPeerCertificate>();
  // A self-signed certificate is its own issuer.
  for (let each = leaf; each?.raw && !chain.has(each); each = each.issuerCertificate) chain.add(each);
  return [...chain].map(({ raw }) => new X509Certificate(raw).toString()).join("");
}

async function post(socket: TLSSocket, host: string, path: string, body: unknown): Promise<unknown> {
  const headers = { host, "content-type": "application/json", "user-agent": "meshdx" };
  const outgoing = request({ method: "POST", path, headers, createConnection: () => socket });
  outgoing.on("error", () => {}).end(JSON.stringify(body));
  const [response] = (await once(outgoing, "response")) as [IncomingMessage];
  const text = await readBody(response);
  if (response.statusCode !== 200) throw new Error(`it gave HTTP ${response.statusCode}`);
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the text.
    throw new Error("its answer is no JSON");
  }
}

/** A TLS handshake with a webhook's pod, over a port-forward. The certificate is recorded, and judged later. */
export async function callWebhook(
  connection: KubeConnection,
  { peer, serverName, post: review }: WebhookRequest,
  patienceMs: number,
  signal: AbortSignal,
): Promise<Observation<WebhookAnswer>> {
  const opened = await openTunnel(connection, peer, patienceMs, signal);
  if (!opened.ok) return opened;
  const tunnel = opened.value;
  const options = { servername: serverName, ca: [], rejectUnauthorized: false, ALPNProtocols: ["http/1.1"] };
  const socket = connect({ socket: tunnel, ...options }).on("error", () => {});
  const waitMs = Math.min(patienceMs, MOST_PATIENCE_MS);
  let isMute = false;
  const timer = setTimeout(() => {
    isMute = true;
    socket.destroy(new Error("it stayed mute"));
  }, waitMs);
  try {
    await once(socket, "secureConnect");
    const leaf = socket.getPeerCertificate(true);
    const chain = chainOf(leaf);
    if (review && leaf.fingerprint256 === review.fingerprint)
      return observed({ chain, body: await post(socket, serverName, review.path, review.body) });
    // Cut off before the last handshake message has arrived, a Go server logs what looks like a refused certificate.
    await once(socket.resume().end(), "close", { signal: AbortSignal.timeout(GOODBYE_MS) }).catch(() => {});
    return review ? gap("unreachable", `${peerName(peer)} changed its certificate`) : observed({ chain });
  } catch (error) {
    const why = codeOf(error) ?? messageOf(error);
    // An alert is the server's own word, as when it wants a client certificate.
    const by = why.includes("_ALERT_") ? { peer: "refused" as const } : {};
    if (!isMute) return tunnel.failure ?? gap("unreachable", `TLS with ${peerName(peer)} failed: ${why}`, by);
    const detail = `${peerName(peer)} accepted the connection and did not answer in ${formatDuration(waitMs)}`;
    return gap("timeout", detail, { peer: "mute" });
  } finally {
    clearTimeout(timer);
    socket.destroy();
    tunnel.destroy();
  }
}
