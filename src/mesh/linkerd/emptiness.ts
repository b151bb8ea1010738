import { derived } from "../../evidence/evidence.js";
import type { Pod, Service, Workload } from "../../evidence/kube-objects.js";
import { isReady } from "../kube/pods.js";
import { selectedPods, serviceSelects } from "../kube/services.js";
import { workloadsIn } from "../kube/workloads.js";
import { type Leg, targetOf } from "./legs.js";

/** Why a Service that exists gives this caller no endpoint. */
export type Emptiness = { service: Service } & (
  | { why: "node" | "selector" | "slices" }
  | { why: "hostname"; hostname: string }
  | { why: "scaled-to-zero" | "no-pods"; workload: Workload }
  | { why: "target-port" | "unready"; pods: [Pod, ...Pod[]] }
);

/** Undefined for a leg that has endpoints, or no Service. */
export const emptinessOf = derived((leg: Leg, evidence): Emptiness | undefined => {
  const target = targetOf(leg, evidence);
  if (target.type !== "endpoints" || !target.service || target.addresses.some(({ excluded }) => !excluded))
    return undefined;
  const { service, addresses } = target;
  const excludes = (why: string): boolean => addresses.some(({ excluded }) => excluded === why);
  if (excludes("node")) return { service, why: "node" };
  if (Object.keys(service.spec.selector ?? {}).length === 0) return { service, why: "slices" };

  const selected = selectedPods(service, evidence);
  if (selected.length === 0) {
    const workloads = workloadsIn(service.metadata.namespace, evidence).filter(
      ({ kind, spec }) => kind !== "Job" && serviceSelects(service, spec.templateLabels),
    );
    const workload = workloads.find(({ spec }) => spec.replicas !== 0) ?? workloads[0];
    return workload
      ? { service, why: workload.spec.replicas === 0 ? "scaled-to-zero" : "no-pods", workload }
      : { service, why: "selector" };
  }
  const hostname = leg.address?.hostname;
  const isWanted = ({ metadata }: Pod): boolean =>
    hostname === undefined ||
    metadata.name === hostname ||
    addresses.some((each) => each.hostname === hostname && each.target?.name === metadata.name);
  const [first, ...rest] = selected.filter(isWanted);
  if (first && excludes("port")) return { service, why: "target-port", pods: [first, ...rest] };
  if (first && ![first, ...rest].some(isReady)) return { service, why: "unready", pods: [first, ...rest] };
  const unnamed = hostname !== undefined && addresses.every(({ excluded }) => excluded === "hostname");
  return unnamed ? { service, why: "hostname", hostname } : { service, why: "slices" };
});
