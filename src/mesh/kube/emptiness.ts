import type { Evidence } from "../../evidence/evidence.js";
import type { Pod, Service, Workload } from "../../evidence/kube-objects.js";
import type { SliceAddress } from "./endpoints.js";
import { isReady } from "./pods.js";
import { hasSelector, selectedPods, serviceSelects } from "./services.js";
import { workloadsIn } from "./workloads.js";

/** Why a Service that exists gives this caller no endpoint. */
export type Emptiness = { service: Service } & (
  | { why: "node" | "selector" | "slices" }
  | { why: "hostname"; hostname: string }
  | { why: "scaled-to-zero" | "no-pods"; workload: Workload }
  | { why: "target-port" | "unready"; pods: [Pod, ...Pod[]] }
);

/** Undefined where one of `addresses` is usable. */
export function whyEmpty(
  service: Service,
  addresses: readonly SliceAddress[],
  hostname: string | undefined,
  evidence: Evidence,
): Emptiness | undefined {
  if (addresses.some(({ excluded }) => !excluded)) return undefined;
  const excludes = (why: string): boolean => addresses.some(({ excluded }) => excluded === why);
  if (excludes("node")) return { service, why: "node" };
  if (!hasSelector(service)) return { service, why: "slices" };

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
  const isWanted = ({ metadata }: Pod): boolean =>
    hostname === undefined ||
    metadata.name === hostname ||
    addresses.some((each) => each.hostname === hostname && each.target?.name === metadata.name);
  const [first, ...rest] = selected.filter(isWanted);
  if (first && excludes("port")) return { service, why: "target-port", pods: [first, ...rest] };
  if (first && ![first, ...rest].some(isReady)) return { service, why: "unready", pods: [first, ...rest] };
  const unnamed = hostname !== undefined && addresses.every(({ excluded }) => excluded === "hostname");
  return unnamed ? { service, why: "hostname", hostname } : { service, why: "slices" };
}
