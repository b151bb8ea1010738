import type { Metrics, Series } from "../../evidence/metrics.js";
import { groupBy, sum } from "../../support/collections.js";
import { PROBE_ROUTE } from "./inbound.js";

/** One client of one route of one port, as a server's proxies have counted it. */
export interface SeenCaller {
  port: number;
  /** Absent for all clients without one, which look alike. */
  identity?: string;
  /** Absent for connections that were not read as HTTP. */
  route?: string;
  count: number;
  /** The proxy forgets its request and connection series ten minutes after their last use. It keeps the others. */
  isRecent: boolean;
}

const clientKey = ({ labels }: Series): string => `${labels.target_port} ${labels.client_id ?? ""}`;

export function seenCallers(scrapes: readonly Metrics[]): SeenCaller[] {
  const all = (family: string, direction = ""): Series[] =>
    scrapes.flatMap((metrics) => metrics.series(family, { direction, route_name: (name) => name !== PROBE_ROUTE }));
  const recent = new Set([...all("request_total", "inbound"), ...all("tcp_open_total", "inbound")].map(clientKey));
  const requests = scrapes.flatMap((metrics) => metrics.series("inbound_http_authz_allow_total"));
  // A connection that is then read as HTTP counts in both.
  const spokeHttp = new Set(requests.map(clientKey));
  const admitted = [
    ...all("inbound_http_authz_allow_total"),
    ...all("inbound_tcp_authz_allow_total").filter((series) => !spokeHttp.has(clientKey(series))),
  ];
  return [...groupBy(admitted, (series) => `${clientKey(series)} ${series.labels.route_name}`).values()].map(
    (group) => {
      const { target_port, client_id, route_name } = group[0].labels;
      return {
        port: Number(target_port),
        identity: client_id || undefined,
        route: route_name,
        count: sum(group.map(({ value }) => value)),
        isRecent: recent.has(clientKey(group[0])),
      };
    },
  );
}
