import type { ConnectionManager } from "../../../evidence/envoy/messages.js";
import { isIP } from "../../../support/ip.js";
import { unknownStep } from "./logic.js";
import type { Ending, Request, Stream } from "./types.js";

// What the connection manager does to a request before any route or filter sees it.

export const withoutPort = (authority: string): string => authority.replace(/:\d+$/, "");

/** RFC 3986: unreserved characters are unescaped and dot segments resolved. A backslash counts as a slash. */
function normalized(path: string): string {
  const plain = path.replaceAll("\\", "/").replace(/%[\da-f]{2}/gi, (escaped) => {
    const character = String.fromCharCode(Number.parseInt(escaped.slice(1), 16));
    return /[\w~.-]/.test(character) ? character : escaped;
  });
  const kept: string[] = [];
  const segments = plain.split("/").slice(1);
  for (const [index, segment] of segments.entries()) {
    if (segment === "..") kept.pop();
    if (segment !== "." && segment !== "..") kept.push(segment);
    else if (index === segments.length - 1) kept.push("");
  }
  return `/${kept.join("/")}`;
}

function authorityOf(manager: ConnectionManager, authority: string, port: number): string {
  const dotless = manager.strip_trailing_host_dot ? authority.replace(/\.(?=(:\d+)?$)/, "") : authority;
  const strips = manager.strip_any_host_port || (manager.strip_matching_host_port && dotless.endsWith(`:${port}`));
  return strips ? withoutPort(dotless) : dotless;
}

function remoteIpOf(
  { use_remote_address, xff_num_trusted_hops: hops = 0, original_ip_detection_extensions }: ConnectionManager,
  { request, sourceIp }: Stream,
): string | undefined {
  if (original_ip_detection_extensions) return undefined;
  const forwarded = (request?.headers ?? []).flatMap(([name, value]) =>
    name === "x-forwarded-for" ? value.split(",") : [],
  );
  const claimed =
    use_remote_address && hops === 0 ? undefined : forwarded.at(use_remote_address ? -hops : -hops - 1)?.trim();
  return claimed && isIP(claimed) ? claimed : sourceIp;
}

export function admitRequest(
  manager: ConnectionManager,
  sent: Request,
  stream: Stream,
): { request: Request; remoteIp?: string } | Ending {
  if (manager.early_header_mutation_extensions)
    throw unknownStep("filter early_header_mutation", "an extension rewrites headers before the route is chosen");
  const speaks = manager.codec_type === "HTTP1" ? false : manager.codec_type === "HTTP2" ? true : sent.http2;
  if (speaks !== sent.http2)
    return { why: "not-http", flag: "DPE", detail: `the listener speaks only ${manager.codec_type}` };
  let [, path = "", query = ""] = /^([^?]*)(.*)$/s.exec(sent.path) ?? [];
  const slashes = /%(2f|5c)/i.test(path) ? manager.path_with_escaped_slashes_action : undefined;
  if (slashes === "REJECT_REQUEST")
    return { why: "bad-request", status: 400, detail: "the path has an escaped slash, which the listener rejects" };
  if (slashes === "UNESCAPE_AND_REDIRECT")
    return {
      why: "redirect",
      status: 307,
      detail: "the path has an escaped slash, and is redirected to its plain form",
    };
  if (slashes === "UNESCAPE_AND_FORWARD") path = path.replace(/%2f/gi, "/").replace(/%5c/gi, "\\");
  if (manager.normalize_path) path = normalized(path);
  if (manager.merge_slashes) path = path.replace(/\/+/g, "/");
  // At the edge, the client's own claim about its protocol is not believed.
  const isEdge = manager.use_remote_address && !manager.xff_num_trusted_hops;
  const headers = sent.headers.filter(([name]) => !(isEdge && name === "x-forwarded-proto"));
  const request = {
    ...sent,
    headers,
    path: `${path}${query}`,
    authority: authorityOf(manager, sent.authority, stream.port),
  };
  return { request, remoteIp: remoteIpOf(manager, { ...stream, request }) };
}
