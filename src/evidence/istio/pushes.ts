import type { KubeObject } from "../kube-objects.js";
import { type Metrics, scrape } from "../metrics.js";
import type { Query } from "../query.js";
import { MONITORING_PORT } from "./istiod.js";

/** What a replica has counted of the events that it was sent and the pushes that it has finished. */
export function pushCounters(
  { metadata: { namespace, name } }: KubeObject,
  again?: { turn: number; afterMs: number },
): Query<Metrics> {
  const query = scrape("istiod-pushes", { namespace, pod: name, port: MONITORING_PORT }, "pilot_", (family) =>
    /^pilot_(inbound_updates|debounce_time_count|pushcontext_init_seconds_(sum|count))$/.test(family),
  );
  if (!again) return query;
  return { ...query, key: `${query.key} again${again.turn > 0 ? ` ${again.turn}` : ""}`, afterMs: again.afterMs };
}
