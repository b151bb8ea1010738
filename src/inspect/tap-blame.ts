import type { Status } from "../evidence/question.js";
import { CONNECT_FAILURES } from "../mesh/linkerd/statuses.js";
import { type Exchange, headerOf } from "../mesh/linkerd/tap-exchanges.js";
import { isFailure, statusName } from "../mesh/statuses.js";
import type { Axis } from "../rules/rule.js";

// Who failed a request, as far as its own events show.

export interface Blame {
  answeredBy: "proxy" | "application" | "undetermined";
  /** Set when a proxy answered. */
  axis?: Axis;
  why: string;
}

export const byProxy = (axis: Axis, why: string): Blame => ({ answeredBy: "proxy", axis, why });
export const byApplication = (why: string): Blame => ({ answeredBy: "application", why });
export const undetermined = (why: string): Blame => ({ answeredBy: "undetermined", why });

/** Undefined while there is no answer, or when its event was dropped. */
export function statusOf({ response, end }: Exchange): Status | undefined {
  if (end?.resetCode !== undefined || end?.answered === false) return { type: "reset" };
  if (end?.grpcStatus && (!response || response.status === 200)) return { type: "grpc", code: end.grpcStatus };
  const isGrpc = headerOf(response?.headers, "content-type")?.match(/^application\/grpc($|[+;])/);
  // A gRPC call that ends without a status was cut short, whatever its HTTP status says.
  if (end && isGrpc && response?.status === 200) return { type: "reset" };
  return response && { type: "http", code: response.status };
}

function blameReset({ direction, end }: Exchange): Blame {
  if (end?.resetCode !== undefined)
    return undetermined(`the stream was reset with HTTP/2 code ${end.resetCode}, which either end may do`);
  if (end?.answered) return undetermined("the call ended without a gRPC status, as when its caller cancels it");
  return direction === "outbound"
    ? byProxy("behavior", "the caller's proxy gave up before any response: a route's timeout, or a lost connection")
    : undetermined("the exchange with the application broke off before any response");
}

/** A proxy's own answer has no body. Its mark, l5d-proxy-error, is set only for meshed callers, and goes no further. */
function blameAnswer(exchange: Exchange, status: Status): Blame | undefined {
  const { direction, source, destination, response, end } = exchange;
  const mark = headerOf(response?.headers, "l5d-proxy-error");
  const length = headerOf(response?.headers, "content-length");
  const hasBody = Number(length) > 0 || (status.type === "http" && !!headerOf(response?.headers, "content-type"));
  if (mark !== undefined && !hasBody) {
    const axis = /certificate|handshake|identity/i.test(mark) ? "identity" : "behavior";
    const isOwn = CONNECT_FAILURES.includes(statusName(status));
    return byProxy(axis, `${isOwn ? "a proxy" : "a proxy further on"} marked the answer as its own: ${mark}`);
  }
  if (!response) return undetermined("the proxy dropped the event that held the response");
  if (status.type === "http" && hasBody) return byApplication("the answer has a body, which no proxy's own has");

  const isMeshed = (direction === "inbound" ? source : destination).labels.tls === "true";
  const mayBeRescue = [...CONNECT_FAILURES, ...(direction === "outbound" ? ["Internal"] : [])].includes(
    statusName(status),
  );
  if (headerOf(end?.trailers, "grpc-status") !== undefined) {
    // A proxy adds trailers only when a stream breaks, and then gives meshed callers a message.
    return !mayBeRescue || (isMeshed && headerOf(end?.trailers, "grpc-message") === undefined)
      ? byApplication("the status came in the trailers of the application's response")
      : undetermined("the status came in trailers, which a proxy also writes when a stream breaks");
  }
  if (direction === "inbound") {
    return !mayBeRescue || isMeshed
      ? byApplication("the server's proxy passed this on from the application")
      : undetermined("the proxy gives this status too when it cannot connect, and marks it only for meshed callers");
  }
  if (isMeshed || destination.labels.control_plane_ns) return undefined;
  return mayBeRescue
    ? undetermined("the caller's proxy gives this status too when it cannot connect")
    : byApplication("the server has no proxy");
}

/** Undefined for a success. "ask-server" where the answer is the same from the server's proxy and from its application. */
export function blameOf(exchange: Exchange, status: Status): Blame | "ask-server" | undefined {
  if (!isFailure(status)) return undefined;
  return status.type === "reset" ? blameReset(exchange) : (blameAnswer(exchange, status) ?? "ask-server");
}
