import type { Reference } from "../../../evidence/envoy/references.js";
import type { Effect } from "../../rule.js";
import { defineConfigRule, type Scan } from "../config-rule.js";
import { isCheckedOnLoad, isClusterAbsent, isToServer, nameSuggester, referencesHere, valueAt } from "../references.js";
import { quoted } from "../wording.js";

const STATUSES: Record<string, number> = { NOT_FOUND: 404, INTERNAL_SERVER_ERROR: 500 };
const ONLY_OBSERVES = /^(access_log|upstream_log|tracing|stats_sinks)$/;

/** A leg without weight gets no traffic, and a proxy with on_demand fetches its cluster when it needs it. */
const isSpared = (referrer?: Record<string, unknown>): boolean =>
  referrer?.weight === 0 || "on_demand" in (referrer ?? {});

function outcomeOf(scan: Scan, { use, path }: Reference): [Effect, string] {
  if (use === "mirror") return ["inert", "Requests are not mirrored"];
  if (use === "side-call") {
    if (!scan.set.bootstrap && !scan.set.isWhole)
      return ["later", "Calls to this service fail, unless the bootstrap has it"];
    const isTelemetry = path.some((step) => ONLY_OBSERVES.test(String(step)));
    return isTelemetry
      ? ["inert", "Logs, traces or metrics are lost"]
      : ["fails", "The filter's calls to its service fail"];
  }
  if (scan.resource?.type === "cds") return ["inert", "The aggregate cluster skips this member"];
  if (!path.includes("virtual_hosts")) return ["fails", "Traffic that is sent here fails"];
  const action = valueAt(scan, path.slice(0, path.lastIndexOf("route") + 1));
  return [
    "fails",
    `Requests that are routed here get ${STATUSES[String(action?.cluster_not_found_response_code)] ?? 503} NC`,
  ];
}

export const clusterMissing = defineConfigRule({
  id: "envoy/cluster-missing",
  axis: "behavior",
  stage: "route",
  page: {
    title: "A route or filter names a cluster that does not exist",
    cause:
      "Envoy accepts the reference. A request that takes the route gets 503 with the flag NC, a TCP proxy closes the connection, and a filter's call fails. A missing mirror only loses the copy, so it is a warning. So is a filter's cluster where the bootstrap, which may define it, was not given.",
    fix: "Define the cluster, or correct the name.",
  },
  watch(scan) {
    const suggest = nameSuggester(scan);
    const warming = new Set(scan.set.warming?.flatMap(({ type, name }) => (type === "cds" ? [name] : [])));
    return {
      start() {
        for (const reference of referencesHere(scan)) {
          const { type, name, path } = reference;
          if (type !== "cds" || scan.config.find("cds", name) || warming.has(name) || isToServer(reference)) continue;
          if (!isClusterAbsent(scan, reference)) {
            scan.skip("clusters", "they are named, and the input may not hold every cluster", name);
            continue;
          }
          if (isCheckedOnLoad(scan, reference) || isSpared(valueAt(scan, path.slice(0, -1)))) continue;
          const [effect, outcome] = outcomeOf(scan, reference);
          const elsewhere =
            scan.set.bootstrap || scan.set.isWhole ? "" : " If the bootstrap defines it, lint that too.";
          const help = `${suggest("cds", name)}Define the cluster, or correct the name.${elsewhere}`;
          scan.report(effect, path, `${outcome}: there is no cluster ${quoted(name)}.`, help);
        }
      },
    };
  },
});
