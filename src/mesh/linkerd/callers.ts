import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { groupBy } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import type { Destination } from "../kube/dns.js";
import { dependsOnNode, slicesOf } from "../kube/endpoints.js";
import { samplePods } from "../kube/pods.js";
import { fullName } from "../kube/refs.js";
import { type CallingWorkload, workloadLabel } from "../kube/workloads.js";
import type { Caller } from "./call.js";
import { type Install, identityOf, podIdentity } from "./install.js";
import { isIngressMode, proxiesOutbound } from "./proxy.js";

/** No ServiceAccount can have this name, so only a policy that admits the whole namespace admits it. */
const ANY_ACCOUNT = "_any";

function dialledIp(destination: Destination): string | undefined {
  return destination.type === "service"
    ? destination.service.spec.clusterIP
    : destination.type === "pod"
      ? destination.ip
      : undefined;
}

/** Splits a workload's sampled pods into the groups that the mesh treats differently on this call. */
export function callersOf(
  { ref, pods }: CallingWorkload,
  {
    install,
    destination,
    port,
    maxPods,
  }: { install: Install; destination: Destination; port: number; maxPods: number },
  evidence: Evidence,
): Caller[] {
  const running = pods.filter(({ status }) => status.ips.length > 0);
  if (running.length === 0) {
    throw new Unmodelled(
      `caller ${workloadLabel(ref)}`,
      `${fullName(ref)} has no running pod to ask as`,
      "Start one, or name another caller with --from.",
    );
  }
  const nodeMatters = destination.type === "service" && dependsOnNode(destination.service, evidence);
  const traitsOf = (pod: Pod): Pick<Caller, "proxied" | "ingressMode" | "identity"> => {
    const proxied = proxiesOutbound(pod, port, dialledIp(destination));
    return { proxied, ingressMode: isIngressMode(pod), identity: proxied ? podIdentity(install, pod) : undefined };
  };
  // Reading a pod's spec costs nothing, so the odd one out is found before sampling.
  const cohorts = [...groupBy(running, (pod) => JSON.stringify(traitsOf(pod))).values()];
  const sampled = cohorts.flatMap((cohort) => samplePods(cohort, Math.max(1, Math.floor(maxPods / cohorts.length))));
  const groups = groupBy(sampled, (pod) => JSON.stringify([traitsOf(pod), nodeMatters && pod.spec.nodeName]));
  return [...groups.values()].map((group) => ({
    label: workloadLabel(ref),
    ref,
    namespace: group[0].metadata.namespace,
    pods: group,
    podCount: running.length,
    node: group[0].spec.nodeName,
    ...traitsOf(group[0]),
  }));
}

/** Stands for any meshed pod in a namespace. It is placed on an endpoint's node, since a Local Service gives others nothing. */
export function anyCaller(install: Install, namespace: string, destination: Destination, evidence: Evidence): Caller {
  const endpoints =
    destination.type === "service" ? slicesOf(destination.service, evidence).flatMap((slice) => slice.endpoints) : [];
  return {
    label: `a meshed pod in ${namespace}`,
    namespace,
    pods: [],
    podCount: 0,
    node: endpoints.find(({ conditions }) => conditions?.ready !== false)?.nodeName,
    proxied: true,
    ingressMode: false,
    identity: identityOf(install, namespace, ANY_ACCOUNT),
  };
}
