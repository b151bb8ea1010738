import type { Resource } from "../../../evidence/envoy/resources.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { Logged } from "../../../evidence/istio/logs.js";
import { awaitedBy, lastingWarming } from "../sync/warming.js";
import { heldDump, PUSH_MS, type Signs } from "./signs.js";
import { complaintsIn } from "./text.js";

// Envoy lists a cluster as warming before it builds the load balancer. If that fails it logs and counts a rejection,
// leaves the cluster in the list, and may send no NACK. Such a copy looks accepted, and is what was refused.

/** The clusters that `matters` picks, and that are warming in two samples. */
export function warmingClusters(signs: Signs, matters: (cluster: Resource) => boolean, evidence: Evidence): Resource[] {
  return heldDump(signs) ? lastingWarming(signs.pod, (each) => each.type === "cds" && matters(each), evidence) : [];
}

/** The clusters that a rejection's text names, and that it has left warming. */
export function leftWarming(
  { text, lastAt }: Pick<Logged, "text" | "lastAt">,
  signs: Signs,
  evidence: Evidence,
): Resource[] {
  const dump = heldDump(signs);
  if (!dump) return [];
  const named = complaintsIn(text).flatMap(({ names }) => names);
  // A mended version may have come since, and be warming for a reason of its own.
  const mayBeMended = (cluster: Resource): boolean =>
    (dump.times?.cds ?? 0) > lastAt + PUSH_MS && awaitedBy(cluster, dump).some(({ type }) => type === "sds");
  return warmingClusters(signs, (each) => named.includes(each.name) && !mayBeMended(each), evidence);
}

/** The same signs, in which these warming copies do not count as held. */
export function withoutWarming(refused: readonly Resource[], signs: Signs): Signs {
  const dump = heldDump(signs);
  if (!dump || refused.length === 0) return signs;
  const warming = dump.warming.filter((each) => !refused.includes(each));
  return { ...signs, dump: { ok: true, value: { ...dump, warming } } };
}
