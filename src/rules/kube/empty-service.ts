import type { Evidence } from "../../evidence/evidence.js";
import type { Pod, Service, Workload } from "../../evidence/kube-objects.js";
import { list, WORKLOADS } from "../../evidence/kube-queries.js";
import type { Emptiness } from "../../mesh/kube/emptiness.js";
import { type SliceAddress, slicesOf } from "../../mesh/kube/endpoints.js";
import { applicationPorts, livePods, somePods, whyUnready } from "../../mesh/kube/pods.js";
import { named, type ObjectRef, refOf, shortName } from "../../mesh/kube/refs.js";
import { formatLabels, missesBySlip } from "../../mesh/kube/selectors.js";
import { hasSelector, portField, selectedPods, servicePort } from "../../mesh/kube/services.js";
import { topOwner, workloadLabel } from "../../mesh/kube/workloads.js";
import { groupBy, unique } from "../../support/collections.js";
import { suggestion } from "../../support/nearest.js";
import { listOf, plural } from "../../support/text.js";
import type { Draft } from "../rule.js";
import { fromKubernetes, present } from "../wording.js";

// Why a Service has no endpoints is the same on every mesh. What then happens to a call is for each mesh to add.

/** How the call came to the Service. */
export interface Approach {
  label: string;
  port: number;
  addresses: readonly SliceAddress[];
  caller: { ref?: ObjectRef; node?: string; pods: readonly Pod[]; podCount: number };
  /** The route or split that sends calls there. */
  source?: ObjectRef;
}

/** `cause` is the first half of a message. */
export type Cause = Omit<Draft, "message" | "effect"> & { cause: string };

function scaledToZero(service: Service, object: Workload, { label, source }: Approach): Cause {
  const workload = refOf(object, "spec.replicas");
  return {
    culprit: workload,
    alternatives: present(source, refOf(service)),
    cause: `${shortName(workload)} is scaled to zero, so ${label} has no endpoints`,
    evidence: [
      fromKubernetes(`Service ${service.metadata.name} selects no pod, and ${shortName(workload)} has 0 replicas`),
    ],
    help: `Scale it up${source ? `, or give it no weight in ${shortName(source)}` : ""}.`,
    kubectl: workload.managedBy ? undefined : ["scale", workloadLabel(workload), "--replicas=1"],
  };
}

function noPods(service: Service, workload: Workload, { label }: Approach): Cause {
  const failure = workload.status.conditions.find(({ type, status }) => type === "ReplicaFailure" && status === "True");
  return {
    culprit: refOf(workload),
    restsOnAbsence: true,
    cause: `${shortName(refOf(workload))} has no pods, so ${label} has no endpoints`,
    evidence: [
      fromKubernetes(
        `Service ${service.metadata.name} selects its template and no live pod${failure ? `; it reports ${failure.reason}` : ""}`,
      ),
    ],
    help: "Its events say why no pod is made.",
    kubectl: ["get", "events", "--field-selector=type=Warning"],
  };
}

export function unreadyPods(pods: [Pod, ...Pod[]], label: string, evidence: Evidence): Cause {
  return {
    culprit: topOwner(pods[0], evidence),
    alternatives: pods.map((pod) => topOwner(pod, evidence)),
    cause: `No pod behind ${label} is ready`,
    evidence: [...groupBy(pods, whyUnready)].map(([why, some]) =>
      fromKubernetes(`${somePods(some, pods.length)}: ${why}`),
    ),
    help: "Start with the pod's events and logs.",
    kubectl: ["describe", "pod", pods[0].metadata.name],
  };
}

function selectsNothing(service: Service, { source }: Approach, evidence: Evidence): Cause {
  const {
    metadata,
    spec: { selector = {} },
  } = service;
  const pods = livePods(metadata.namespace, evidence);
  const absent = Object.entries(selector).filter(
    ([key, value]) => !pods.some((pod) => pod.metadata.labels[key] === value),
  );
  const near = pods.find((pod) => missesBySlip(selector, pod.metadata.labels));
  const owner = near && topOwner(near, evidence);
  const nearLabels = Object.entries(near?.metadata.labels ?? {}).filter(
    ([key, value]) => key in selector || Object.values(selector).includes(value),
  );
  return {
    culprit: refOf(service, "spec.selector"),
    restsOnAbsence: true,
    alternatives: present(owner, source),
    cause: `The selector ${formatLabels(selector)} of Service ${metadata.name} matches no pod`,
    evidence: [
      fromKubernetes(
        absent.length > 0
          ? `no pod in ${metadata.namespace} has ${formatLabels(Object.fromEntries(absent))}`
          : "no pod has all of those labels at once",
      ),
    ],
    help: `${owner ? `The closest is ${formatLabels(Object.fromEntries(nearLabels))}, on ${shortName(owner)}. ` : ""}Correct the selector or the pods' labels.`,
  };
}

function unnamedPort(service: Service, pod: Pod, { label, port }: Approach, evidence: Evidence): Cause {
  const wanted = String(servicePort(service, port)?.targetPort ?? port);
  const names = applicationPorts(pod).flatMap(({ name }) => name ?? []);
  return {
    culprit: refOf(service, portField(service, port, "targetPort")),
    alternatives: [topOwner(pod, evidence)],
    cause: `No pod behind ${label} has a port named "${wanted}"`,
    evidence: [fromKubernetes(`pod ${pod.metadata.name} names ${listOf(names) || "no port"}`)],
    help: `${suggestion(wanted, names)}Correct the targetPort.`,
  };
}

function noSuchHostname(
  service: Service,
  hostname: string,
  { addresses, source, caller }: Approach,
  evidence: Evidence,
): Cause {
  const hostnames = addresses.flatMap((address) => address.hostname ?? []);
  const set = named(
    evidence.need(list(WORKLOADS.StatefulSet, service.metadata.namespace)),
    hostname.replace(/-\d+$/, ""),
  );
  const podExists = named(selectedPods(service, evidence), hostname) !== undefined;
  const replicas = set ? `; StatefulSet ${set.metadata.name} has ${plural(set.spec.replicas ?? 1, "replica")}` : "";
  return {
    restsOnAbsence: true,
    culprit: set ? refOf(set, podExists ? "spec.serviceName" : "spec.replicas") : refOf(service),
    alternatives: present(refOf(service), source ?? caller.ref),
    cause: `Service ${service.metadata.name} has no pod with the hostname ${hostname}`,
    evidence: [fromKubernetes(`the hostnames of its endpoints are ${listOf(hostnames) || "unset"}${replicas}`)],
    help: podExists
      ? `The pod exists, but its subdomain is not ${service.metadata.name}. A StatefulSet must be made anew to change its serviceName.`
      : `${suggestion(hostname, hostnames)}Dial a pod that exists, or scale up.`,
  };
}

function noneOnNode(service: Service, { label, addresses, caller }: Approach): Cause {
  const nodes = unique(
    addresses.flatMap((address) => (address.excluded === "node" ? [address.node ?? "no node"] : [])),
  );
  return {
    culprit: refOf(service, "spec.internalTrafficPolicy"),
    cause: `${label} is node-local and has no ready endpoint on node ${caller.node}, which runs ${somePods(caller.pods, caller.podCount)} of the caller`,
    evidence: [fromKubernetes(`its ready endpoints are on ${listOf(nodes)}`)],
    help: "Run one of its pods on that node, or set internalTrafficPolicy to Cluster.",
  };
}

function emptySlices(service: Service, { label }: Approach, evidence: Evidence): Cause {
  const slices = slicesOf(service, evidence);
  return {
    culprit: refOf(service),
    restsOnAbsence: true,
    alternatives: slices.slice(0, 3).map((slice) => refOf(slice)),
    cause: `The EndpointSlices of ${label} hold no ready address for that port`,
    evidence: [
      fromKubernetes(
        `the Service has ${hasSelector(service) ? "ready pods" : "no selector"} and ${plural(slices.length, "EndpointSlice")}`,
      ),
    ],
    help: hasSelector(service)
      ? "Check that kube-controller-manager runs."
      : "Add a selector, or write a slice whose port has the Service port's name.",
  };
}

export function emptyService(empty: Emptiness, approach: Approach, evidence: Evidence): Cause {
  const { service } = empty;
  switch (empty.why) {
    case "scaled-to-zero":
      return scaledToZero(service, empty.workload, approach);
    case "no-pods":
      return noPods(service, empty.workload, approach);
    case "unready":
      return unreadyPods(empty.pods, approach.label, evidence);
    case "selector":
      return selectsNothing(service, approach, evidence);
    case "target-port":
      return unnamedPort(service, empty.pods[0], approach, evidence);
    case "hostname":
      return noSuchHostname(service, empty.hostname, approach, evidence);
    case "node":
      return noneOnNode(service, approach);
    case "slices":
      return emptySlices(service, approach, evidence);
  }
}
