import { type Attempt, attempt, MissingEvidence, mapTogether } from "../../evidence/attempt.js";
import { hostStates } from "../../evidence/envoy/admin.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { CallTarget, Question } from "../../evidence/question.js";
import { unique, uniqueBy } from "../../support/collections.js";
import { hostPort } from "../../support/ip.js";
import { type Destination, isPublicName, resolveHost } from "../kube/dns.js";
import { isReady, samplePods } from "../kube/pods.js";
import { fqdnOf, selectedPods } from "../kube/services.js";
import type { CallingWorkload } from "../kube/workloads.js";
import { callerScope } from "../kube/workloads.js";
import { type Call, type Caller, hostHeaderOf, type Unreadable } from "./call.js";
import { callerOf, standIn } from "./callers.js";
import { type Install, installOf } from "./control-plane.js";
import { namespaceOf, parseClusterName, serviceNameOf } from "./declared.js";
import { callRoutedTo, entryGateway, type Reach } from "./gateway/entrance.js";
import { frontsOfGateway } from "./gateways.js";
import type { Panel } from "./panel.js";
import { prefetchProxies } from "./prefetch.js";
import { adminOf, hasProxy, hasSidecar, isGateway } from "./proxy.js";

// What a target stands for: who calls, and the host and port that they dial.

export interface Setting {
  question: Question;
  install: Install;
  evidence: Evidence;
  /** Set in a sweep. */
  panel?: Panel;
}

function destinationOf(host: string, { question, install, evidence }: Setting): Destination | Unreadable {
  const resolved = attempt(() => resolveHost(host, question.namespace, install.clusterDomain, evidence));
  if (resolved.ok) return resolved.value;
  const { obstacle } = resolved;
  if (!(obstacle instanceof MissingEvidence) || obstacle.gap.gap !== "denied") throw obstacle;
  const [, name, namespace] = /^([^.]+)\.([^.]+)(\.svc(\..+)?)?$/.exec(host) ?? [];
  if (!name || !namespace || isPublicName(host)) return { type: "outside", host };
  return { type: "unreadable", host: fqdnOf({ name, namespace }, install.clusterDomain), obstacle };
}

/** The call that enters a gateway, where the question is about one from that gateway to a Service behind it. */
function asEntering(
  target: CallTarget,
  gateway: Pod | undefined,
  destination: Destination | Unreadable,
  reach: Reach,
  evidence: Evidence,
): CallTarget {
  const isBehind =
    gateway && "service" in destination && !frontsOfGateway(gateway, evidence).includes(destination.service);
  return isBehind && hostHeaderOf(target) === target.host
    ? callRoutedTo(destination.service, target, gateway, reach, evidence)
    : target;
}

export function callTo(asked: CallTarget, origin: Call["origin"], from: Caller | undefined, setting: Setting): Call {
  const { question, install, evidence, panel } = setting;
  const { namespace, maxPods, status } = question;
  // A sweep's call at a gateway comes from outside, whatever its host would mean inside.
  const destination: Destination | Unreadable =
    panel && from?.pods.some(isGateway) ? { type: "outside", host: asked.host } : destinationOf(asked.host, setting);
  const home = "service" in destination ? [namespaceOf(destination.service)] : [];
  const reach = { install, maxPods, namespaces: unique([namespace, ...home, install.namespace]) };
  const entrance = !from && destination.type === "outside" ? entryGateway(asked, reach, evidence) : undefined;
  const caller = from ?? entrance ?? standIn(namespace, destination, maxPods, evidence);
  const gateway = caller.pods.find(isGateway);
  const target = asEntering(asked, gateway, destination, reach, evidence);
  const label =
    origin === "named" ? hostPort(target.host, target.port) : `${target.host.replace(/\.svc\..*/, "")}:${target.port}`;
  const behind = "service" in destination ? selectedPods(destination.service, evidence) : [];
  if (!panel) prefetchProxies([...caller.pods, ...samplePods(behind, maxPods)], evidence);
  const meshed = caller.pods.find(hasProxy);
  return {
    scope: `${callerScope(caller.ref)}${label}/`,
    panel,
    origin,
    install: meshed ? installOf(meshed, question.meshNamespace) : install,
    caller,
    label,
    target,
    destination: target === asked ? destination : { type: "outside", host: target.host },
    entersAtCaller: entrance !== undefined || gateway !== undefined,
    status,
    maxPods,
    namespaces: reach.namespaces,
  };
}

export function anyCall(host: string, port: number): CallTarget {
  return {
    type: "call",
    protocol: "http",
    scheme: "http",
    host,
    port,
    method: "GET",
    path: "/",
    query: [],
    headers: [],
  };
}

/** The Services that a workload's proxies have connected to. */
export function observedCalls(workload: CallingWorkload, setting: Setting): Attempt<Call>[] {
  const { question, install, evidence } = setting;
  const pods = samplePods(workload.pods, question.maxPods).filter((pod) => hasSidecar(pod) && isReady(pod));
  const states = attempt(() => mapTogether(pods, (pod) => evidence.need(hostStates(adminOf(pod)))));
  if (!states.ok) return [states];
  const used = states.value.flatMap((clusters) =>
    [...clusters].flatMap(([name, hosts]) =>
      hosts.some(({ stats }) => stats.cx_total) ? (parseClusterName(name) ?? []) : [],
    ),
  );
  const services = uniqueBy(used, ({ host, port }) => hostPort(host, port)).filter(({ host }) =>
    serviceNameOf(host, install),
  );
  return mapTogether(services, ({ host, port }) =>
    attempt(() => callTo(anyCall(host, port), "observed", callerOf(workload, question.maxPods), setting)),
  );
}
