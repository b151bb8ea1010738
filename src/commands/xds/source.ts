import type { Bootstrap, JsonObject, Node } from "../../evidence/envoy/messages.js";
import type { XdsProtocol, XdsServer } from "../../evidence/envoy/subscription.js";
import { harmlessNode, isForbiddenKey } from "../../probes/xds/guard.js";
import { isRecord } from "../../support/collections.js";
import { UsageError } from "../../support/errors.js";
import { printable } from "../../support/text.js";
import type { Host } from "../host.js";
import { readToken } from "../token-file.js";
import { diallingOf, readBootstrap } from "./source-bootstrap.js";
import { type TlsFlags, tlsOf } from "./source-tls.js";

export interface XdsSourceFlags extends TlsFlags {
  xds?: string;
  bootstrap?: string;
  nodeId?: string;
  nodeCluster?: string;
  nodeMetadata?: string[];
  protocol?: XdsProtocol;
  perType?: boolean;
  tokenFile?: string;
}

/** None of it is redacted, so none of it may be stored or printed but the address and the node's id. */
export interface XdsSource {
  server: XdsServer;
  /** Without an id where neither the flags nor the bootstrap give one. */
  node: Node;
  bootstrap?: Bootstrap;
}

function parseMetadata(text: string): JsonObject {
  const help = `Write KEY=TEXT, or a JSON object such as '{"LABELS": {"app": "web"}}'.`;
  if (!text.trimStart().startsWith("{")) {
    const [, key, value = ""] = /^\s*([^=\s]+)\s*=(.*)$/s.exec(text) ?? [];
    if (key) return { [key]: value };
    throw new UsageError("A --node-metadata value has no key.", help);
  }
  try {
    const parsed: unknown = JSON.parse(text);
    return isRecord(parsed) ? (parsed as JsonObject) : {};
  } catch {
    throw new UsageError("A --node-metadata value starts like JSON, and is not JSON.", help);
  }
}

function nodeOf(flags: XdsSourceFlags, base: Node, host: Host): Node {
  const typed = (flags.nodeMetadata ?? []).flatMap((text) => Object.entries(parseMetadata(text)));
  const [refused] = typed.find(([key]) => isForbiddenKey(key)) ?? [];
  if (refused)
    throw new UsageError(
      `meshdx never sends the metadata ${refused}, because istiod would write a WorkloadEntry for it.`,
      "Leave it out.",
    );
  const entries = [...Object.entries(base.metadata ?? {}), ...typed];
  const asked: Node = {
    user_agent_name: "envoy",
    ...base,
    id: flags.nodeId ?? base.id,
    cluster: flags.nodeCluster ?? base.cluster,
    metadata: entries.length > 0 ? Object.fromEntries(entries) : undefined,
  };
  const node = harmlessNode(asked);
  const note = (text: string): void => host.err(`note: ${printable(text)}\n`);
  const why = "since istiod could send a pod's push to a client that has its IP.";
  if (node.id !== asked.id) note(`asking as ${node.id}, with a dummy IP, ${why}`);
  for (const [key, value] of Object.entries(asked.metadata ?? {})) {
    if (isForbiddenKey(key)) note(`${key} is left out of the node, since istiod would write a WorkloadEntry for it.`);
    else if (node.metadata?.[key] !== value) note(`${key} is sent as ${node.metadata?.[key]}, ${why}`);
  }
  return node;
}

/** The first flag that only makes sense with --xds or --bootstrap, if any was given. */
export function strayServerFlag(flags: XdsSourceFlags): string | undefined {
  const names = "nodeId nodeCluster nodeMetadata perType tls ca serverName cert key tokenFile".split(" ");
  const given = names.find((name) => Reflect.get(flags, name) !== undefined);
  return given && `--${given.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** The server and the node that the flags name, or nothing without --xds and --bootstrap. */
export async function xdsSource(flags: XdsSourceFlags, host: Host): Promise<XdsSource | undefined> {
  if (flags.xds === undefined && flags.bootstrap === undefined) {
    const stray = strayServerFlag(flags);
    if (!stray) return undefined;
    throw new UsageError(`${stray} goes with --xds or --bootstrap.`, "Add one of them, or leave it out.");
  }
  const bootstrap = flags.bootstrap === undefined ? undefined : await readBootstrap(flags.bootstrap);
  const dialling = bootstrap && diallingOf(bootstrap, flags.bootstrap ?? "");
  const address = flags.xds ?? dialling?.address;
  if (address === undefined && dialling?.isSocket)
    throw new UsageError(
      `${flags.bootstrap} reaches its server at a Unix socket, which meshdx never dials: Istio's agent would drop its Envoy.`,
      "Add --xds HOST:PORT, or on Istio use --as-proxy.",
    );
  if (address === undefined)
    throw new UsageError(
      `${flags.bootstrap} names no static cluster with an address in dynamic_resources.`,
      "Add --xds HOST:PORT.",
    );
  const protocol = flags.protocol ?? dialling?.protocol ?? "sotw";
  const server: XdsServer = {
    peer: { address },
    protocol,
    ads: protocol !== "rest" && !flags.perType && (dialling?.ads ?? true),
    tls: await tlsOf(flags, dialling?.tls),
    token:
      flags.tokenFile === undefined
        ? dialling?.token
        : await readToken(flags.tokenFile, "Save the token alone, without the word Bearer."),
  };
  if (server.token && !server.tls && !/^(localhost|127\.[\d.]+|\[::1\]):/.test(address))
    host.err("note: the token is sent without TLS.\n");
  return { server, node: nodeOf(flags, bootstrap?.node ?? {}, host), bootstrap };
}
