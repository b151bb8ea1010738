import type { Query } from "../query.js";

export const TAIL_LINES = 500;

/** A time that the inbound proxy could not hand a call to its own application. */
export interface DeliveryFailure {
  at: string;
  cause: "refused" | "timeout" | "other";
}

function deliveryFailure(line: string): DeliveryFailure[] {
  if (!/inbound/.test(line) || !/request failed|Connection closed/.test(line)) return [];
  if (/unauthorized|no route found|rate limit/.test(line)) return [];
  const at = line.slice(0, line.indexOf(" "));
  if (/Connection refused/.test(line)) return [{ at, cause: "refused" }];
  if (!/request failed/.test(line)) return [];
  return [{ at, cause: /connect timed out/.test(line) ? "timeout" : "other" }];
}

/** Only the time and kind of each failure are kept: at a verbose level the log holds URLs and headers. */
export function deliveryFailures(namespace: string, pod: string): Query<DeliveryFailure[]> {
  const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/pods/${encodeURIComponent(pod)}/log`;
  return {
    key: `log ${namespace}/${pod} delivery-failures`,
    what: `proxy-log ${namespace}/${pod}`,
    request: {
      probe: "kube",
      asText: true,
      paths: [`${path}?container=linkerd-proxy&timestamps=true&tailLines=${TAIL_LINES}`],
    },
    keep(answer) {
      if (typeof answer !== "string") throw new Error("the pod is gone");
      return answer.split("\n").flatMap(deliveryFailure);
    },
    decode: (kept) => kept as DeliveryFailure[],
  };
}
