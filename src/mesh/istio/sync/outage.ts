import { flatMapTogether } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { istiodPods } from "../../../evidence/istio/resources.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { list, WORKLOADS } from "../../../evidence/kube-queries.js";
import { unique } from "../../../support/collections.js";
import { isLive, isReady } from "../../kube/pods.js";
import { named } from "../../kube/refs.js";
import { type Install, replicasOf, revisioned } from "../control-plane.js";
import type { End } from "../ends.js";
import { revisionOf } from "../proxy.js";
import { disconnectedAt } from "./connection.js";

export type Outage = { type: "down"; replicas: Pod[] } | { type: "uninstalled"; revisions: string[] };

/** Why a revision has no ready replica. Undefined also where it has no pods here and its proxies are served from elsewhere. */
export function outageOf(install: Install, ends: readonly End[], evidence: Evidence): Outage | undefined {
  const replicas = replicasOf(install, evidence);
  if (replicas.some(isReady)) return undefined;
  if (replicas.length > 0)
    return replicasOf(install, evidence.later()).some(isReady) ? undefined : { type: "down", replicas };
  if (flatMapTogether(ends, (end) => disconnectedAt(end, evidence)).length === 0) return undefined;
  const deployments = evidence.need(list(WORKLOADS.Deployment, install.namespace));
  if (named(deployments, revisioned("istiod", install))) return { type: "down", replicas };
  const revisions = unique(evidence.need(istiodPods(install.namespace)).filter(isLive).map(revisionOf));
  return revisions.length > 0 ? { type: "uninstalled", revisions } : undefined;
}
