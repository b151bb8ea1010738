import type { Query } from "../query.js";

/** A request that a proxy failed itself because it could not hand it on. */
export interface DeliveryFailure {
  at: string;
  cause: "refused" | "timeout" | "other";
  /** The endpoint that an outbound proxy dialled; absent where an inbound proxy dialled its own application. */
  address?: string;
  /** The IP address that the request came from. */
  client?: string;
}

function deliveryFailure(line: string): DeliveryFailure[] {
  if (!line.includes("request failed") || /unauthorized|no route found|rate limit/.test(line)) return [];
  const address = /\bendpoint ([\d.]+:\d+|\[[\da-f:]+\]:\d+): /.exec(line)?.[1];
  if (!address && !/\binbound\b/.test(line)) return [];
  const cause = line.includes("Connection refused")
    ? "refused"
    : /connect timed out|No route to host/.test(line)
      ? "timeout"
      : "other";
  const client = /client\.addr(?:=|":")\[?([\da-f.:]+?)\]?:\d+[}"]/.exec(line)?.[1];
  return [{ at: line.slice(0, line.indexOf(" ")), cause, address, client }];
}

/** Only the time, kind and addresses of each failure are kept: at a verbose level the log holds URLs and headers. */
export function deliveryFailures(namespace: string, pod: string): Query<DeliveryFailure[]> {
  const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/pods/${encodeURIComponent(pod)}/log`;
  return {
    key: `log ${namespace}/${pod} delivery-failures`,
    what: `proxy-log ${namespace}/${pod}`,
    request: { probe: "kube", asText: true, paths: [`${path}?container=linkerd-proxy&timestamps=true&tailLines=1000`] },
    keep(answer) {
      if (typeof answer !== "string") throw new Error("the pod is gone");
      return answer.split("\n").flatMap(deliveryFailure);
    },
    decode: (kept) => kept as DeliveryFailure[],
  };
}
