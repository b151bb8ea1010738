import { mapTogether } from "../evidence/attempt.js";
import type { Pod } from "../evidence/kube-objects.js";
import type { PodPort } from "../evidence/query.js";
import { peerOf, portNumbers, samplePods, tcpPorts } from "../mesh/kube/pods.js";
import { fullName } from "../mesh/kube/refs.js";
import { findWorkload, workloadLabel } from "../mesh/kube/workloads.js";
import { isConnectionOnly, isHintedOpaque } from "../mesh/linkerd/gates.js";
import type { InboundPolicy } from "../mesh/linkerd/inbound.js";
import { type Install, podIdentity } from "../mesh/linkerd/install.js";
import { hopsOf, legsOf } from "../mesh/linkerd/legs.js";
import { isMeshed, PROXY_CONTAINER, proxiesInbound, proxiesOutbound } from "../mesh/linkerd/proxy.js";
import { routingOf } from "../mesh/linkerd/routing.js";
import { unique, uniqueBy } from "../support/collections.js";
import { Unmodelled, UsageError } from "../support/errors.js";
import { listOf } from "../support/text.js";
import type { Visit } from "./access.js";
import type { Dial } from "./dials.js";
import type { WorkloadTarget } from "./inquiry.js";
import { requestTo, type Setting } from "./setting.js";

/** One port of one pod whose inbound policy is asked for. */
export interface InboundTarget {
  server: PodPort;
  visit: Visit;
}

/** A policy that reads HTTP, so that only the two ends decide whether a connection is opaque. */
const ANY_HTTP: InboundPolicy = { name: "", protocol: "detect", authorizations: [], routes: [] };

function portsOf(pod: Pod, { port, ...workload }: WorkloadTarget): number[] {
  const containers = pod.spec.containers.filter(({ name }) => name !== PROXY_CONTAINER);
  const declared = tcpPorts({ ...pod, spec: { ...pod.spec, containers } });
  const ports = port === undefined ? declared.map(({ containerPort }) => containerPort) : portNumbers(pod, port);
  if (ports.length > 0) return unique(ports);
  const known = declared.map(({ name, containerPort }) => (name ? `${name} (${containerPort})` : `${containerPort}`));
  throw new UsageError(
    `Pod ${pod.metadata.name} declares no TCP port${port ? ` named ${port}` : "s"}.`,
    known.length > 0 ? `It has ${listOf(known)}.` : `Name one by its number, as in ${workloadLabel(workload)}:8080.`,
  );
}

function visitTo(pod: Pod, port: number, install: Install, setting: Setting): Visit {
  const request = requestTo(pod.status.ips[0] ?? "", setting);
  if (!setting.from) return { clients: [], request };
  const { ref, pods } = setting.from;
  const clients = pods.flatMap((caller) => {
    const identity = proxiesOutbound(caller, port, pod.status.ips[0]) ? podIdentity(install, caller) : undefined;
    return caller.status.ips.slice(0, 1).map((ip) => ({ ip, identity }));
  });
  if (clients.length === 0) {
    const why = `${fullName(ref)} has no running pod to ask as`;
    throw new Unmodelled(`caller ${workloadLabel(ref)}`, why, "Start one, or name another caller with --from.");
  }
  const isHinted = isHintedOpaque({ install, pod, port });
  return { caller: workloadLabel(ref), clients, request, opaque: isHinted && clients.some(({ identity }) => identity) };
}

function enforces(pod: Pod, port: number, { remarks }: Setting): boolean {
  if (proxiesInbound(pod, port)) return true;
  remarks.notes.push(`No proxy is in front of port ${port} of pod ${pod.metadata.name}, so it admits everyone.`);
  return false;
}

export function workloadTargets(target: WorkloadTarget, setting: Setting): InboundTarget[] {
  const { install, evidence, inquiry, remarks } = setting;
  if (!install) {
    const server = { namespace: target.namespace, pod: target.name, port: Number(target.port) };
    return [{ server, visit: { clients: [], request: requestTo("", setting) } }];
  }
  const { ref, pods } = findWorkload(target, evidence);
  if (pods.length === 0)
    throw new Unmodelled(workloadLabel(ref), `${fullName(ref)} has no pod, and policy is served by pod`, "Start one.");
  const sampled = samplePods(pods, inquiry.maxPods);
  if (sampled.length < pods.length)
    remarks.notes.push(`Asked about ${sampled.length} of ${pods.length} pods. --max-pods takes more.`);
  return sampled.flatMap((pod) =>
    portsOf(pod, target).map((port) => {
      if (isMeshed(pod) && !proxiesInbound(pod, port))
        remarks.problem(
          "discarded",
          `Port ${port} of pod ${pod.metadata.name} skips its proxy, so no policy is enforced.`,
        );
      return { server: peerOf(pod, port), visit: visitTo(pod, port, install, setting) };
    }),
  );
}

/** The pods that the --from caller reaches through a Service, since they decide whether it is allowed. */
export function backendTargets({ call }: Dial, setting: Setting): InboundTarget[] {
  const { evidence, remarks, from } = setting;
  if (!call || !from) return [];
  const { caller, request } = call;
  const clients = caller.pods.flatMap(({ status }) =>
    status.ips.slice(0, 1).map((ip) => ({ ip, identity: caller.identity })),
  );
  const targets = mapTogether(legsOf(routingOf(call, evidence), evidence), (leg) => {
    const { hops, podCount } = hopsOf(leg, evidence);
    if (hops.length < podCount)
      remarks.notes.push(`Asked about ${hops.length} of ${podCount} pods behind ${leg.label}. --max-pods takes more.`);
    return hops
      .filter(({ pod, port, ready }) => ready && enforces(pod, port, setting))
      .map((hop) => ({
        server: peerOf(hop.pod, hop.port),
        visit: { caller: caller.label, clients, request, opaque: isConnectionOnly(leg, hop, ANY_HTTP) },
      }));
  });
  return uniqueBy(targets.flat(), ({ server }) => JSON.stringify(server));
}
