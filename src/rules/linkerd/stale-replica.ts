import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { refOf } from "../../mesh/kube/refs.js";
import { topOwner } from "../../mesh/kube/workloads.js";
import { listOf } from "../../support/text.js";
import type { Draft } from "../rule.js";

/** What every finding about a replica that parts from Kubernetes has in common. */
export function staleReplica(
  replica: Pod,
  api: string,
  container: string,
  differences: readonly string[],
  evidence: Evidence,
): Pick<Draft, "culprit" | "alternatives" | "evidence" | "help" | "kubectl"> {
  const { name } = replica.metadata;
  return {
    culprit: topOwner(replica, evidence),
    alternatives: [refOf(replica)],
    evidence: [{ source: `${api} on ${name}, asked twice`, detail: listOf(differences) }],
    help: `A replica that is cut off from the API server stays Ready. Replace it; if its successor differs too, the log of its ${container} container says what it refuses.`,
    kubectl: ["delete", "pod", name],
  };
}
