import { mapTogether, optional } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { proxyLog } from "../../../evidence/istio/logs.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { livePods } from "../../kube/pods.js";
import { namespaceOf } from "../declared.js";
import { hasProxy, proxyId } from "../proxy.js";
import { rejectionsOf } from "../rejections.js";
import { allSyncOf } from "../sync.js";
import type { Scene } from "./scene.js";
import { complaintsIn } from "./text.js";

/** How many more pods are read for a rejection that istiod cannot be asked about. */
const MOST_NEIGHBOURS = 20;

/** The ids of the other proxies that have a rejection for the same reason. */
export function alsoAffected(
  reason: string,
  { signs, rejection }: Scene,
  known: readonly Pod[],
  evidence: Evidence,
): string[] {
  const { pod, install, sync } = signs;
  const { type } = rejection;
  const isAlike = (text: string | undefined): boolean =>
    text !== undefined && complaintsIn(text).some((each) => each.reason === reason);
  const listed = (optional(() => allSyncOf(install, evidence)) ?? []).flatMap(({ proxy, types }) =>
    isAlike(types[type]?.lastError) ? [proxy] : [],
  );
  if (sync?.types[type]?.lastError) return listed;
  const neighbours = (optional(() => livePods(namespaceOf(pod), evidence)) ?? [])
    .filter((other) => hasProxy(other) && !known.includes(other))
    .slice(0, MOST_NEIGHBOURS);
  const found = mapTogether(neighbours, (other) => {
    if (!isAlike(evidence.maybe(proxyLog(other))?.rejections[type]?.text)) return [];
    const stands = optional(() => rejectionsOf(other, install, evidence))?.some((each) => each.type === type);
    return stands ? [proxyId(other)] : [];
  });
  return [...listed, ...found.flat()];
}
