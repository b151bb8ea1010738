import type { Stats } from "../../evidence/envoy/admin.js";
import type { Dump } from "../../evidence/envoy/dump.js";
import type { ConfigSource } from "../../evidence/envoy/messages.js";
import { isFileSource } from "../../evidence/envoy/proxy.js";
import { referencesOf } from "../../evidence/envoy/references.js";
import type { XdsType } from "../../evidence/envoy/resources.js";
import { uniqueBy } from "../../support/collections.js";

/** One thing that an Envoy has asked for, and what it has counted of the answers since it started. */
export interface Subscription {
  type: XdsType;
  /** Empty for listeners and clusters, which are asked for all at once. */
  name: string;
  /** The start of its stats' names. Absent where the stats show none. */
  stat?: string;
  accepted: number;
  rejected: number;
  /** Times that the server could not be reached. */
  failed: number;
  /** Of the last update that it accepted whole. */
  version?: string;
  acceptedAt?: number;
}

type Wanted = Pick<Subscription, "type" | "name"> & { source: ConfigSource; statName: string };

export const inStatName = (name: string): string => name.replace(/:\/{0,2}/g, "_").replace(/^\.|\.$/g, "");

/** The stats of these types hold a prefix that the config's author chose. */
const SCOPED = /^(?:.*?\.(rds)|(sds)|(extension_config_discovery)\.\w+)\.(.+)\.update_attempt$/;

function wantedBy({ bootstrap, resources, warming }: Dump): Wanted[] {
  const { cds_config: cds, lds_config: lds } = bootstrap?.dynamic_resources ?? {};
  const named = [...resources, ...warming].flatMap((resource) =>
    referencesOf(resource).flatMap(({ type, name, source }): Wanted[] => {
      const cluster = type === "eds" && resource.type === "cds" && (resource.body.alt_stat_name ?? resource.name);
      return source ? [{ type, name, source, statName: inStatName(cluster || name) }] : [];
    }),
  );
  return [
    ...(cds ? [{ type: "cds" as const, name: "", source: cds, statName: "cluster_manager.cds" }] : []),
    ...(lds ? [{ type: "lds" as const, name: "", source: lds, statName: "listener_manager.lds" }] : []),
    ...uniqueBy(named, ({ type, name }) => `${type} ${name}`),
  ];
}

export function subscriptionsOf(dump: Dump, stats: Stats = new Map()): Subscription[] {
  const scoped = new Map<string, string>();
  for (const stat of stats.keys()) {
    const [, rds, sds, ecds, name] = (stat.endsWith(".update_attempt") && SCOPED.exec(stat)) || [];
    if (name) scoped.set(`${rds ?? sds ?? (ecds && "ecds")} ${name}`, stat.slice(0, stat.lastIndexOf(".")));
  }
  return wantedBy(dump).map(({ type, name, source, statName }) => {
    const stat = name === "" ? statName : type === "eds" ? `cluster.${statName}` : scoped.get(`${type} ${statName}`);
    const count = (suffix: string): number => Number(stats.get(`${stat}.${suffix}`) ?? 0);
    // A file that cannot be parsed counts as a failure, and leaves Envoy on its old config as a rejection does.
    const unparsed = isFileSource(source) ? count("update_failure") : 0;
    const [accepted, rejected] = [count("update_success"), count("update_rejected") + unparsed];
    return {
      type,
      name,
      stat: count("update_attempt") + accepted + rejected > 0 ? stat : undefined,
      accepted,
      rejected,
      failed: count("update_failure") - unparsed,
      version: stats.get(`${stat}.version_text`)?.toString(),
      acceptedAt: count("update_time") || undefined,
    };
  });
}
