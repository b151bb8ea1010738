import { NotChecked } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import type { Pod } from "../evidence/kube-objects.js";
import { list, PODS, SERVICES, SLICES, WORKLOADS } from "../evidence/kube-queries.js";
import { PORTS } from "../evidence/linkerd/apis.js";
import { installValues } from "../evidence/linkerd/resources.js";
import type { Peer } from "../evidence/query.js";
import { isReady, peerOf } from "../mesh/kube/pods.js";
import { namesOf } from "../mesh/kube/refs.js";
import type { CallingWorkload } from "../mesh/kube/workloads.js";
import { findWorkload } from "../mesh/kube/workloads.js";
import { componentPods, controlPlanePods } from "../mesh/linkerd/control-plane.js";
import { type Install, USUAL_NAMESPACE } from "../mesh/linkerd/install.js";
import type { HttpRequest } from "../mesh/linkerd/request-match.js";
import { compareText } from "../support/collections.js";
import { Unmodelled, UsageError } from "../support/errors.js";
import { splitHostPort } from "../support/ip.js";
import { listOf } from "../support/text.js";
import { findInstall } from "./find-install.js";
import type { Inquiry, ViewName } from "./inquiry.js";
import type { Remarks } from "./remarks.js";

/** One destination pod, which holds both controllers, or the addresses that the user gave. */
export interface Replica {
  name: string;
  destination?: Peer;
  policy?: Peer;
}

/** What every part of a view starts from. */
export interface Setting {
  view: ViewName;
  inquiry: Inquiry;
  evidence: Evidence;
  remarks: Remarks;
  /** Absent without Kubernetes, and so is `from`. */
  install?: Install;
  from?: CallingWorkload;
  replicas: Replica[];
}

function chosenPod(pods: readonly Pod[], wanted: string): Pod {
  const name = wanted.replace(/^pods?\//, "");
  const [only, second] = pods.filter(({ metadata }) => metadata.name === name || metadata.name.endsWith(`-${name}`));
  if (only && !second) return only;
  throw new UsageError(
    `--replica ${wanted} names ${only ? "more than one" : "no"} destination pod.`,
    pods.length > 0 ? `Choose from ${listOf(namesOf(pods), 10)}.` : "There is none at all. Check --mesh-namespace.",
  );
}

function destinationPods(install: Install, evidence: Evidence): Pod[] {
  try {
    return componentPods(install, "destination", evidence);
  } catch (thrown) {
    // The streams are the very thing asked for, so here a lack of rights is an unknown.
    if (!(thrown instanceof NotChecked)) throw thrown;
    throw new Unmodelled(
      "control-plane",
      `you have no rights in namespace ${install.namespace}, so what its replicas serve cannot be read`,
      "Use meshdx diagnose, which needs only your own namespace, or --destination and --policy from a pod.",
    );
  }
}

/** The ready replicas, or the one that --replica names, ready or not. */
export function replicasOf({ replica }: Inquiry, install: Install, evidence: Evidence, remarks: Remarks): Replica[] {
  const pods = destinationPods(install, evidence);
  const asked = replica === undefined ? pods.filter(isReady) : [chosenPod(pods, replica)];
  const unready = namesOf(pods.filter((pod) => !isReady(pod)));
  if (unready.length > 0 && replica === undefined)
    remarks.notes.push(`Not asked, since no proxy is sent to an unready replica: ${listOf(unready)}.`);
  if (asked.length === 0) {
    const help = `See why with: kubectl -n ${install.namespace} describe deploy/linkerd-destination`;
    remarks.problem("control-plane", "No destination replica is ready, so proxies are served nothing.", help);
  }
  return asked
    .map((pod) => ({
      name: pod.metadata.name,
      destination: peerOf(pod, PORTS.destination),
      policy: peerOf(pod, PORTS.policy),
    }))
    .sort((a, b) => compareText(a.name, b.name));
}

function prefetch(
  view: ViewName,
  { target, from, namespace, meshNamespace = USUAL_NAMESPACE }: Inquiry,
  evidence: Evidence,
): void {
  evidence.prefetch([controlPlanePods(meshNamespace), ...(view === "endpoints" ? [] : [installValues(meshNamespace)])]);
  const home = target.type === "authority" ? namespace : target.namespace;
  if (target.type === "service") evidence.prefetch([list(SERVICES, home), list(SLICES, home)]);
  for (const workload of [from, target.type === "workload" ? target : undefined]) {
    if (workload) evidence.prefetch([list(PODS, workload.namespace)]);
    if (workload && workload.kind !== "Pod") evidence.prefetch([list(WORKLOADS[workload.kind], workload.namespace)]);
  }
}

export function settingOf(view: ViewName, inquiry: Inquiry, evidence: Evidence, remarks: Remarks): Setting {
  const { direct } = inquiry;
  if (direct) {
    const [destination, policy] = [direct.destination, direct.policy].map((address) => address && { address });
    const name = direct.policy ?? direct.destination ?? "";
    remarks.notes.push("Kubernetes was not asked, so nothing was compared with the declared objects.");
    const replicas = [{ name, destination: destination || undefined, policy: policy || undefined }];
    return { view, inquiry, evidence, remarks, replicas };
  }
  prefetch(view, inquiry, evidence);
  const from = inquiry.from && findWorkload(inquiry.from, evidence);
  const install = findInstall(view, inquiry, from?.pods ?? [], evidence);
  const replicas = remarks.orUnknown(() => replicasOf(inquiry, install, evidence, remarks)) ?? [];
  return { view, inquiry, evidence, remarks, install, from, replicas };
}

/** The request that -X, --path and -H describe, sent to `host` unless a header names another. */
export function requestTo(host: string, { inquiry: { request } }: Setting): HttpRequest | undefined {
  const named = request?.headers.find(([name]) => name === "host")?.[1];
  return request && { ...request, host: named ? splitHostPort(named).host : host };
}
