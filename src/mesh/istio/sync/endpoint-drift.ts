import { optional, together } from "../../../evidence/attempt.js";
import type { ResourceSet } from "../../../evidence/envoy/resources.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { SERVICE_ENTRIES, WORKLOAD_ENTRIES } from "../../../evidence/istio/resources.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { list, PODS } from "../../../evidence/kube-queries.js";
import { hostPort, isIP } from "../../../support/ip.js";
import { configOf } from "../../envoy/config.js";
import type { Endpoint } from "../../envoy/trace/types.js";
import { assignmentNameOf, endpointsIn } from "../../envoy/trace/upstream.js";
import { EXCLUSION_TEXT, type SliceAddress } from "../../kube/endpoints.js";
import { namesOf } from "../../kube/refs.js";
import { servicePort } from "../../kube/services.js";
import { addressesOf, type Branch, serviceOf } from "../branches.js";
import { visible } from "../declared.js";
import { subsetOf } from "../destination-rules.js";
import { podsMeantBy } from "../ends.js";
import { markOf } from "../origin.js";
import { proxySettings } from "../proxy.js";

// A Service's endpoints in EDS, against its EndpointSlices. Only what istiod would never do on purpose is a difference.

export interface EndpointDifference {
  ip: string;
  /** Calls are sent there and should not be. Otherwise they should be, and are not. */
  isExtra: boolean;
  /** A sentence, by which it is also recognised in the next sample. */
  text: string;
  /** Some endpoint that is listed is right. */
  hasOthers: boolean;
}

/** istiod merges pushes for up to 10s. */
const SLOWEST_PUSH_MS = 12_000;

const isCurrent = ({ excluded }: SliceAddress): boolean => !excluded || excluded === "family" || excluded === "node";

function isRemote({ metadata }: Endpoint, { senders: [sender] }: Branch): boolean {
  const cluster = String(metadata.istio?.workload ?? "").split(";")[4];
  return Boolean(cluster) && cluster !== ((sender && proxySettings(sender).ISTIO_META_CLUSTER_ID) ?? "Kubernetes");
}

/** A subset can select by labels that istiod adds from the node, so it only ever narrows what is expected. */
function expectedOf(branch: Branch, addresses: readonly SliceAddress[], evidence: Evidence): SliceAddress[] {
  const ready = addresses.filter(({ excluded }) => !excluded);
  if (!branch.name?.subset) return ready;
  const rule = subsetOf(branch, evidence)?.rule;
  const isKnown = rule !== undefined && rule.metadata.name === markOf(branch.leg?.cluster?.value)?.name;
  const names = isKnown ? namesOf(podsMeantBy(branch, evidence)) : [];
  return ready.filter(({ target }) => names.includes(target?.name ?? ""));
}

/** A Service also selects WorkloadEntries, and a ServiceEntry for its host can add endpoints. */
function isDeclaredElsewhere(ip: string, { name, call }: Branch, namespace: string, evidence: Evidence): boolean {
  const [workloads, entries] = together(
    () => evidence.need(list(WORKLOAD_ENTRIES, namespace)),
    () => visible(SERVICE_ENTRIES, call.namespaces, evidence).objects,
  );
  return (
    workloads.some(({ spec }) => spec.address === ip) ||
    entries.some(({ spec }) => spec.hosts?.includes(name?.host ?? ""))
  );
}

export function endpointDifferences(branch: Branch, view: () => ResourceSet, evidence: Evidence): EndpointDifference[] {
  const cluster = branch.leg?.cluster?.value;
  const behind = cluster?.type === "EDS" ? serviceOf(branch, evidence) : undefined;
  if (!cluster || !behind || !servicePort(behind.service, behind.port)) return [];
  const [set, addresses] = together(view, () => addressesOf(branch, evidence));
  const assignment = configOf(set).find("eds", assignmentNameOf(cluster));
  const listed = endpointsIn(assignment?.body ?? {}).filter((each) => !isRemote(each, branch));
  if (!assignment || !listed.every(({ host }) => isIP(host))) return [];
  const sliceOf = ({ host, port = 0 }: Endpoint): SliceAddress | undefined =>
    addresses.find(({ address }) => address === hostPort(host, port));
  const matched = listed.flatMap((each) => sliceOf(each) ?? []);
  const hasOthers = matched.some(isCurrent);
  const extra = listed.flatMap((each) => {
    const slice = sliceOf(each);
    if (each.excluded.length > 0 || (slice && isCurrent(slice))) return [];
    // A later sample only confirms what the first one found.
    if (
      !slice &&
      evidence.sample === 0 &&
      isDeclaredElsewhere(each.host, branch, behind.service.metadata.namespace, evidence)
    )
      return [];
    const why = slice?.excluded ? EXCLUSION_TEXT[slice.excluded] : "in no EndpointSlice";
    const text = `${hostPort(each.host, each.port ?? 0)} is listed, and is ${why}`;
    return [{ ip: each.host, isExtra: true, text, hasOthers }];
  });
  const missing = expectedOf(branch, addresses, evidence).filter(
    ({ address, target, zone }) =>
      !matched.some((each) => each.address === address || (target?.name && each.target?.name === target.name)) &&
      // A locality setting that distributes calls leaves out the zones that get none.
      (!zone || !hasOthers || matched.some((each) => each.zone === zone)),
  );
  return [
    ...extra,
    ...missing.map(({ ip, address }) => ({
      ip,
      isExtra: false,
      text: `${address} is ready, and is not listed`,
      hasOthers,
    })),
  ];
}

/** The differences that are the same in every sample. A third is taken if there is time for it. */
export function lastingEndpointDifferences(
  branch: Branch,
  view: (sample: Evidence) => ResourceSet,
  evidence: Evidence,
  counts: (difference: EndpointDifference) => boolean = () => true,
): EndpointDifference[] {
  const stillIn = (found: EndpointDifference[], sample: Evidence): EndpointDifference[] => {
    if (found.length === 0) return [];
    // Asked now, or each would wait for a window of its own.
    const [now] = together(
      () => endpointDifferences(branch, () => view(sample), sample),
      () => view(sample),
      () => addressesOf(branch, sample),
    );
    return found.filter(({ text }) => now.some((each) => each.text === text));
  };
  const twice = stillIn(endpointDifferences(branch, () => view(evidence), evidence).filter(counts), evidence.later());
  return optional(() => stillIn(twice, evidence.later().later())) ?? twice;
}

/** Its pod is ending, or has only just become ready or unready, and the push may still be on its way. */
export function isInTransit({ ip, hasOthers }: EndpointDifference, branch: Branch, evidence: Evidence): boolean {
  const namespace = serviceOf(branch, evidence)?.service.metadata.namespace ?? "";
  const isChanging = ({ metadata, status }: Pod): boolean => {
    const changedAt = status.conditions.find(({ type }) => type === "Ready")?.lastTransitionTime ?? "";
    return metadata.deletionTimestamp !== undefined || evidence.now - Date.parse(changedAt) < SLOWEST_PUSH_MS;
  };
  return (
    hasOthers && evidence.need(list(PODS, namespace)).some((pod) => pod.status.ips.includes(ip) && isChanging(pod))
  );
}
