import { once } from "node:events";
import type { Duplex } from "node:stream";
import { checkServerIdentity, connect, type PeerCertificate, type TLSSocket } from "node:tls";
import { stringMatches } from "../evidence/envoy/string-match.js";
import type { XdsTls } from "../evidence/envoy/subscription.js";
import { type Gap, gap, type Observation, observed } from "../evidence/observation.js";
import { type Peer, peerName } from "../evidence/query.js";
import { formatDuration } from "../support/duration.js";
import { codeOf, messageOf } from "../support/errors.js";
import { isIP, splitHostPort } from "../support/ip.js";

// grpc-js can do TLS itself, but keeps the reason for a failure to itself.

/** In TLS 1.3 a server turns a client certificate down only after the handshake, so that comes as `failure`. */
export type SecureSocket = TLSSocket & { failure?: Gap };

const CAUSES: [code: RegExp, what: string, help: string][] = [
  [/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/, "does not speak TLS", "Leave out the TLS flags."],
  [/CERTIFICATE_REQUIRED/, "requires a client certificate", "Pass --cert and --key."],
  [/ALERT_(BAD_CERT|UNKNOWN_CA|CERTIFICATE)/, "turned down the client certificate", "Check --cert and --key."],
  [/SELF_SIGNED|UNABLE_TO_|SIGNATURE_FAILURE/, "has a certificate from an unknown root", "Pass its root with --ca."],
  [/CERT_HAS_EXPIRED/, "has a certificate that has expired", "Renew it, or check this machine's clock."],
];

function tlsGap(peer: Peer, error: unknown): Gap {
  const code = codeOf(error) ?? "";
  if (code === "ECONNREFUSED") return gap("unreachable", `nothing listens on ${peerName(peer)}`, { peer: "refused" });
  const [, what, help] = CAUSES.find(([pattern]) => pattern.test(code)) ?? [];
  if (what) return gap("denied", `${peerName(peer)} ${what}`, { help });
  if (code !== "ERR_TLS_CERT_ALTNAME_INVALID")
    return gap("unreachable", `TLS with ${peerName(peer)} failed: ${code || messageOf(error)}`);
  const names = (error as { cert?: PeerCertificate }).cert?.subjectaltname ?? "no alternative name";
  return gap("denied", `${peerName(peer)} has a certificate for another name: ${names}`, {
    help: "If that is the right server, pass one of its names with --server-name.",
  });
}

function checkAltNames(matchers: NonNullable<XdsTls["altNames"]>, cert: PeerCertificate): Error | undefined {
  const names = cert.subjectaltname?.split(", ").map((entry) => entry.slice(entry.indexOf(":") + 1)) ?? [];
  if (matchers.length === 0 || matchers.some((matcher) => names.some((name) => stringMatches(matcher, name)))) return;
  return Object.assign(new Error("no alternative name matches"), { code: "ERR_TLS_CERT_ALTNAME_INVALID", cert });
}

/** TLS over `tunnel`, or over a new connection to the peer's address. */
export async function openTls(
  peer: Peer,
  tunnel: Duplex | undefined,
  { ca, cert, key, serverName, altNames }: XdsTls,
  protocol: "h2" | "http/1.1",
  { patienceMs, signal }: { patienceMs: number; signal: AbortSignal },
): Promise<Observation<SecureSocket>> {
  const { host, port } = "address" in peer ? splitHostPort(peer.address) : { host: "localhost", port: peer.port };
  const name = serverName ?? host;
  const socket: SecureSocket = connect({
    ...(tunnel ? { socket: tunnel } : { host, port }),
    ca,
    cert,
    key,
    servername: isIP(name) ? undefined : name,
    ALPNProtocols: [protocol],
    checkServerIdentity: (_, presented) =>
      altNames ? checkAltNames(altNames, presented) : checkServerIdentity(name, presented),
  });
  const stop = (): void => void socket.destroy(new Error("it was given up"));
  signal.addEventListener("abort", stop);
  socket.on("error", (error) => (socket.failure ??= tlsGap(peer, error)));
  socket.on("close", () => {
    signal.removeEventListener("abort", stop);
    tunnel?.destroy();
  });
  if (signal.aborted) stop();
  try {
    await once(socket, "secureConnect", { signal: AbortSignal.timeout(Math.ceil(patienceMs)) });
    return observed(socket.setNoDelay());
  } catch {
    socket.destroy();
    const detail = `${peerName(peer)} did not finish a TLS handshake in ${formatDuration(patienceMs)}`;
    return socket.failure ?? gap("timeout", detail, { peer: "mute" });
  }
}
