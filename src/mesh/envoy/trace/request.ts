import type { ConnectionManager, FieldPath } from "../../../evidence/envoy/messages.js";
import { isIP } from "../../../support/ip.js";
import { unknownStep } from "./logic.js";
import { isGrpc } from "./matchers.js";
import type { Ending, Request, Stream } from "./types.js";

// What the connection manager does to a request before any route or filter sees it.

const PROTOCOL = "x-forwarded-proto";

export const withoutPort = (authority: string): string => authority.replace(/:\d+$/, "");

/** RFC 3986: unreserved characters are unescaped and dot segments resolved. A backslash counts as a slash. */
function normalized(path: string): string {
  const plain = path
    .replaceAll("\\", "/")
    .replace(/["<>^`{|}]/g, encodeURIComponent)
    .replace(/%[\da-f]{2}/gi, (escaped) => {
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

const DEFAULT_HEADERS_KB = 60;
const SLASHES = "path_with_escaped_slashes_action";

const badRequest = (detail: string, ...setting: FieldPath): Ending => ({
  why: "bad-request",
  status: 400,
  detail,
  setting,
});

function refusal(manager: ConnectionManager, { http2, headers, path }: Request): Ending | undefined {
  if (manager.codec_type === (http2 ? "HTTP1" : "HTTP2"))
    return { why: "not-http", flag: "DPE", detail: `the listener speaks only ${manager.codec_type}` };
  const { max_request_headers_kb: mostKb = DEFAULT_HEADERS_KB } = manager;
  if (path.length + headers.flat().join("").length > mostKb * 1024) {
    const ending = badRequest(`the headers are over the listener's limit of ${mostKb} KiB`, "max_request_headers_kb");
    return { ...ending, status: http2 ? undefined : 431, flag: "DPE" };
  }
  const rejects = manager.common_http_protocol_options?.headers_with_underscores_action === "REJECT_REQUEST";
  if (!rejects || !headers.some(([name]) => name.includes("_"))) return undefined;
  const ending = badRequest(
    "a header's name has an underscore, which the listener rejects",
    "common_http_protocol_options",
    "headers_with_underscores_action",
  );
  return { ...ending, status: http2 ? undefined : 400, flag: "DPE" };
}

function pathOf(manager: ConnectionManager, sent: Request, stream: Stream): string | Ending {
  let [, path = "", query = ""] = /^([^?]*)(.*)$/s.exec(sent.path) ?? [];
  const slashes = /%(2f|5c)/i.test(path) ? manager.path_with_escaped_slashes_action : undefined;
  if (slashes === "REJECT_REQUEST")
    return badRequest("the path has an escaped slash, which the listener rejects", SLASHES);
  if (manager.normalize_path && path.includes("%00"))
    return badRequest("the path has a NUL, so it cannot be normalized", "normalize_path");
  if (slashes === "UNESCAPE_AND_REDIRECT") {
    return isGrpc({ ...stream, request: sent })
      ? badRequest("the path has an escaped slash, and a gRPC call cannot be redirected", SLASHES)
      : { why: "redirect", status: 307, detail: "the path has an escaped slash, and is redirected to its plain form" };
  }
  if (slashes === "UNESCAPE_AND_FORWARD") path = path.replace(/%2f/gi, "/").replace(/%5c/gi, "\\");
  if (manager.normalize_path) path = normalized(path);
  return (manager.merge_slashes ? path.replace(/\/+/g, "/") : path) + query;
}

function headersOf(manager: ConnectionManager, { headers }: Request): Request["headers"] {
  const scheme = manager.scheme_header_transformation?.scheme_to_overwrite;
  // At the edge, the client's own claim about its protocol is not believed.
  const dropsClaim = scheme || (manager.use_remote_address && !manager.xff_num_trusted_hops);
  const dropsUnderscores = manager.common_http_protocol_options?.headers_with_underscores_action === "DROP_HEADER";
  const kept = headers.filter(
    ([name]) => !(dropsClaim && name === PROTOCOL) && !(dropsUnderscores && name.includes("_")),
  );
  return scheme ? [...kept, [PROTOCOL, scheme]] : kept;
}

export function admitRequest(
  manager: ConnectionManager,
  sent: Request,
  stream: Stream,
): { request: Request; remoteIp?: string; scheme?: string } | Ending {
  if (manager.early_header_mutation_extensions)
    throw unknownStep("filter early_header_mutation", "an extension rewrites headers before the route is chosen");
  if (sent.method === "CONNECT" || sent.headers.some(([name]) => name === "upgrade"))
    throw unknownStep("upgrade", "CONNECT and upgrades, as to WebSocket, are not modelled");
  const path = refusal(manager, sent) ?? pathOf(manager, sent, stream);
  if (typeof path !== "string") return path;
  const headers = headersOf(manager, sent);
  const request = { ...sent, headers, path, authority: authorityOf(manager, sent.authority, stream.port) };
  // HTTP/1 sends no scheme, so Envoy takes the one that is claimed.
  const claimed = sent.http2 ? undefined : headers.find(([name, value]) => name === PROTOCOL && /^https?$/.test(value));
  const scheme = manager.scheme_header_transformation?.scheme_to_overwrite ?? claimed?.[1];
  return { request, remoteIp: remoteIpOf(manager, { ...stream, request }), scheme };
}
