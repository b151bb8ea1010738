import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Server } from "../../evidence/linkerd/objects.js";
import { applicationPorts, tcpPorts } from "../../mesh/kube/pods.js";
import { formatLabels, selectorKeys } from "../../mesh/kube/selectors.js";
import { awaitsPods } from "../../mesh/kube/templates.js";
import { frontsOfPod, podsUnder } from "../../mesh/linkerd/servers.js";
import { nearest } from "../../support/nearest.js";
import type { ParentFlaw } from "./route-parents.js";

/** The proxy declares these, so a pod that lacks them lacks only the proxy. */
const PROXY_PORTS: readonly unknown[] = ["linkerd-admin", "linkerd-proxy"];

export const declares = (pod: Pod, port: number | string): boolean =>
  tcpPorts(pod).some(({ name, containerPort }) => name === port || containerPort === port);

export function noSuchPort({ spec: { port, podSelector = {} } }: Server, instead: string): ParentFlaw {
  return {
    field: "spec.port",
    why: `the pod has no container port ${port}`,
    help: `A Server takes the container's port, not the Service's: use ${instead}.`,
    // One that selects the whole namespace may be meant for other pods.
    isAbsent: selectorKeys(podSelector).length === 0,
  };
}

/** Why a Server selects no port of any pod. A number needs no declaration, so only a Service's port is known to be wrong. */
export function whyIdle(server: Server, evidence: Evidence): ParentFlaw | undefined {
  const { podSelector, port: wanted } = server.spec;
  const { namespace, labels } = server.metadata;
  // Linkerd's extensions bring Servers for components that are optional, or come with the first link.
  if (!podSelector || "linkerd.io/extension" in labels) return undefined;
  const pods = podsUnder(server, evidence);
  const [pod] = pods;
  if (!pod) {
    if (selectorKeys(podSelector).length === 0 || awaitsPods(podSelector, namespace, evidence)) return undefined;
    const why = `no pod or workload has the labels ${formatLabels(podSelector.matchLabels ?? {}) || "that it asks for"}`;
    return { field: "spec.podSelector", why, help: "Correct the selector, or delete the Server.", isAbsent: true };
  }
  if (pods.some((each) => declares(each, wanted)) || PROXY_PORTS.includes(wanted)) return undefined;
  const declared = applicationPorts(pod).map(({ name, containerPort }) => `${name ?? containerPort}`);
  if (typeof wanted === "string")
    return noSuchPort(server, nearest(wanted, declared) ?? (declared.join(" or ") || "its number"));
  const fronts = pods.flatMap((each) => frontsOfPod(each, evidence));
  const [behind] = fronts.find(({ port }) => port === wanted)?.targets ?? [];
  return behind && !fronts.some(({ targets }) => targets.includes(wanted))
    ? noSuchPort(server, `${behind}`)
    : undefined;
}
