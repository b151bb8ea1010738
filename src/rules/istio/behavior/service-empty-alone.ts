import { isIPv6 } from "node:net";
import type { Evidence } from "../../../evidence/evidence.js";
import type { Service } from "../../../evidence/kube-objects.js";
import { namespaceOf, serviceHost } from "../../../mesh/istio/declared.js";
import { rulesInForce, subsetIn } from "../../../mesh/istio/destination-rules.js";
import { whySubsetEmpty } from "../../../mesh/istio/emptiness.js";
import { portsOf } from "../../../mesh/istio/hosts.js";
import {
  anyPodIn,
  isIstioNamespace,
  type Member,
  membersWith,
  nearMiss,
  nowOrLater,
} from "../../../mesh/istio/inventory/members.js";
import { registrantsOf } from "../../../mesh/istio/inventory/registry.js";
import { refuseOtherClusters } from "../../../mesh/istio/inventory/sight.js";
import { type Inflow, inflowsOf } from "../../../mesh/istio/inventory/traffic.js";
import { type Emptiness, whyEmpty } from "../../../mesh/kube/emptiness.js";
import { type SliceAddress, sliceAddresses } from "../../../mesh/kube/endpoints.js";
import { fullName, namesOf } from "../../../mesh/kube/refs.js";
import { hasSelector } from "../../../mesh/kube/services.js";
import { uniqueBy } from "../../../support/collections.js";
import { emptyService } from "../../kube/empty-service.js";
import type { Draft } from "../../rule.js";
import type { Judged } from "../object-subjects.js";

/** Their pods come and go, or are not in the slices. */
const isFleeting = ({ kind }: Member): boolean => ["Job", "CronJob", "WorkloadEntry", "WorkloadGroup"].includes(kind);

interface Hollow {
  empty: Emptiness;
  port: number;
  addresses: SliceAddress[];
}

function hollowFor(
  { subset, port: named }: Inflow,
  { object: service, vantage, shelf }: Judged<Service>,
  evidence: Evidence,
): Hollow | undefined {
  const namespace = namespaceOf(service);
  const host = serviceHost(service, vantage.install);
  const labels = subset
    ? subsetIn(rulesInForce(host, anyPodIn(namespace), vantage, evidence), subset)?.subset.labels
    : {};
  const members = hasSelector(service) ? membersWith({ ...labels, ...service.spec.selector }, namespace, evidence) : [];
  if (!labels || members.some(isFleeting)) return undefined;
  // What is about to be applied has no pods and no slices yet.
  const isPlanned = !hasSelector(service) || nowOrLater(members).some(({ workload }) => workload?.spec.replicas !== 0);
  if (shelf.isProposed && isPlanned) return undefined;
  const names = new Set(namesOf(members));
  const hollows = portsOf(service)
    .filter((port) => (named ?? port) === port)
    .map((port): Hollow | undefined => {
      const all = sliceAddresses(
        { service, port, viaKubeProxy: true, ipv6: isIPv6(service.spec.clusterIPs?.[0] ?? "") },
        evidence,
      );
      const addresses =
        subset && hasSelector(service) ? all.filter(({ target }) => names.has(target?.name ?? "")) : all;
      const empty =
        subset && hasSelector(service)
          ? whySubsetEmpty(service, labels, addresses, evidence)
          : whyEmpty(service, addresses, undefined, evidence);
      // Whether a node-local Service has an endpoint depends on the caller.
      return empty && empty.why !== "subset" && empty.why !== "node" ? { empty, port, addresses } : undefined;
    });
  // Charts often declare a port that their pods lack, and that nothing calls.
  const [first] = hollows.includes(undefined) ? [] : hollows;
  // A template that is none of Kubernetes' own, such as a Rollout's, is selected all the same.
  return first?.empty.why === "selector" && nowOrLater(members).length > 0 ? undefined : first;
}

/** A controller's Service, such as a database's for its replicas or a Rollout's for its canary, may stand empty. */
const isManaged = ({ metadata, spec }: Service): boolean =>
  Boolean(metadata.ownerReferences?.length) || "rollouts-pod-template-hash" in (spec.selector ?? {});

export function emptyServiceAlone(subject: Judged<Service>, evidence: Evidence): Draft[] {
  const { object: service, vantage } = subject;
  const { name, namespace } = service.metadata;
  const host = serviceHost(service, vantage.install);
  if (service.spec.externalName || registrantsOf(host, vantage, evidence).length > 1) return [];
  const isDialled = isIstioNamespace(namespace, evidence) && !isManaged(service);
  const inflows = inflowsOf(service, vantage, evidence).filter(({ source }) => source || isDialled);
  const drafts = uniqueBy(inflows, ({ subset, port }) => `${subset} ${port}`).flatMap((inflow): Draft[] => {
    const hollow = hollowFor(inflow, subject, evidence);
    if (!hollow) return [];
    const { empty, port, addresses } = hollow;
    // A pod that has just become ready is listed a moment later.
    if (empty.why === "slices" && hasSelector(service) && !hollowFor(inflow, subject, evidence.later())) return [];
    const isSlip = empty.why === "selector" && nearMiss(service.spec.selector ?? {}, namespace, evidence);
    if (["selector", "slices"].includes(empty.why) && !isSlip) refuseOtherClusters(vantage, evidence);
    const label = `${inflow.subset ? `subset ${inflow.subset} of ` : ""}${name}:${port}`;
    const approach = { label, port, addresses, caller: { pods: [], podCount: 0 }, source: inflow.source };
    const { cause, ...parts } = emptyService(empty, approach, evidence);
    return [
      {
        ...parts,
        about: { namespace, name },
        effect: empty.why === "scaled-to-zero" ? "later" : "fails",
        restsOnAbsence: true,
        message: `${cause}, so calls to it fail.`,
      },
    ];
  });
  return uniqueBy(drafts, ({ culprit }) => `${fullName(culprit)} ${culprit.field}`);
}
