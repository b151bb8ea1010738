import type { CallTarget } from "../../evidence/question.js";
import { GRPC_CODES, type GrpcCode } from "../../support/grpc-codes.js";
import { hostPort, isIP } from "../../support/ip.js";
import type { Arrival, Ending, Request } from "./trace/types.js";

// A call as the user typed it, and as its caller would see it end.

const USUAL_PORTS: Record<string, number> = { http: 80, h2c: 80, grpc: 80, https: 443 };

function requestOf(target: CallTarget): Request {
  const { scheme, host, port, method, path, query, headers, protocol, spelling, cookies } = target;
  const dialled = port === USUAL_PORTS[scheme] ? hostPort(host, port).replace(/:\d+$/, "") : hostPort(host, port);
  const search = query.map((pair) => pair.map(encodeURIComponent).join("=")).join("&");
  return {
    method,
    authority: headers.find(([name]) => name === "host")?.[1] ?? dialled,
    path: spelling ?? (search ? `${path}?${search}` : path),
    cookies,
    headers: headers.filter(([name]) => name !== "host"),
    http2: protocol === "grpc" || scheme === "h2c",
  };
}

/** What the application itself puts on the connection. */
export function sentBy(target: CallTarget): Pick<Arrival, "tls" | "request"> {
  const { scheme, host } = target;
  const hello = { sni: isIP(host) ? undefined : host.replace(/\.$/, ""), alpn: ["h2", "http/1.1"], principals: [] };
  return { tls: scheme === "https" ? [hello] : [], request: scheme === "tcp" ? undefined : requestOf(target) };
}

/** How Envoy turns the status of its own answer into a gRPC one. */
const GRPC_OF_HTTP: Record<number, GrpcCode> = {
  400: "Internal",
  401: "Unauthenticated",
  403: "PermissionDenied",
  404: "Unimplemented",
  429: "Unavailable",
  502: "Unavailable",
  503: "Unavailable",
  504: "Unavailable",
};

/** The values of --status that an answer of Envoy's can be seen as. Without a status it closes the connection. */
export function seenAs(
  ending: Pick<Ending, "status" | "flag" | "grpcStatus">,
  grpcStatus = ending.grpcStatus,
): string[] {
  const { status, flag } = ending;
  const outcomes =
    status === undefined
      ? ["reset", "Unavailable"]
      : [String(status), GRPC_CODES[grpcStatus ?? -1] ?? GRPC_OF_HTTP[status] ?? "Unknown"];
  return flag ? [...outcomes, flag] : outcomes;
}

/** A redirect, or an answer of the route's own below 400, is the call working as it was written. */
export const isFault = ({ why, status = 500 }: Ending): boolean =>
  why !== "redirect" && (why !== "direct-response" || status >= 400);
