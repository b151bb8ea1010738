import { type Attempt, attempt, flatMapTogether, mapTogether, optional, together } from "../../evidence/attempt.js";
import { derived } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Part, Question, ServiceTarget, WorkloadName } from "../../evidence/question.js";
import { uniqueBy } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { endsOf, frontsOf, namespacesOf, neighboursOf } from "../kube/ends.js";
import { samplePods } from "../kube/pods.js";
import { chosenPorts, findService, selectedPods, servicePort, tcpServicePorts } from "../kube/services.js";
import {
  type CallingWorkload,
  callerScope,
  onlyPossibleCaller,
  partWorkloads,
  workloadLabel,
} from "../kube/workloads.js";
import type { Call } from "./call.js";
import { anyCaller, callersOf } from "./callers.js";
import { calledServices, outbound } from "./counters.js";
import { type Dial, namedDial, type Setting, serviceDial } from "./dials.js";
import { growth, readProxies } from "./held.js";
import { type Install, installOf, USUAL_NAMESPACE } from "./install.js";
import { isParked } from "./parked.js";
import { prefetchControlPlane, prefetchNamespace } from "./prefetch.js";
import { isMeshed } from "./proxy.js";

/** The calls that a question stands for. One that lacks evidence does not hold up the others. */
export interface Plan {
  install: Install;
  maxPods: number;
  calls: Attempt<Call[]>[];
  /** The workload that is itself the target. */
  workload?: CallingWorkload;
  /** Set for a part of a sweep. */
  swept?: { part: Part; workloads: CallingWorkload[] };
  /** Set when no --from was given. */
  assumedCaller?: string;
}

function refuseIstio(question: Question, pods: readonly Pod[]): void {
  const isIstio = ({ spec, metadata }: Pod): boolean =>
    spec.containers.some(({ name }) => name === "istio-proxy") ||
    "ambient.istio.io/redirection" in metadata.annotations;
  const found = pods.find(isIstio);
  if (question.mesh === "linkerd" || !found) return;
  throw new Unmodelled(
    "mesh istio",
    `pod ${found.metadata.name} is in an Istio mesh and the call's other end in Linkerd`,
    "Diagnose each end by itself, with --mesh linkerd and --mesh istio.",
  );
}

function callsOn(dial: Dial, from: CallingWorkload | undefined, { question, install, evidence }: Setting): Call[] {
  const { destination, port } = dial;
  const { maxPods, status } = question;
  const service = "service" in destination ? destination.service : undefined;
  if (service) prefetchNamespace(service.metadata.namespace, evidence);
  const behind = service ? selectedPods(service, evidence) : destination.type === "pod" ? [destination.pod] : [];
  refuseIstio(question, [...(from?.pods ?? []), ...behind]);
  const callers = from
    ? callersOf(from, { install, destination, port, maxPods }, evidence)
    : [anyCaller(install, question.namespace, destination, evidence)];
  const scope = (index: number): string => `${callerScope(from?.ref)}${index}>${dial.label}/`;
  return callers.map((caller, index) => ({
    http2: false,
    byName: false,
    ...dial,
    scope: scope(index),
    isSwept: question.target.type === "part",
    install,
    caller,
    status,
    maxPods,
  }));
}

function surveyCalls(target: ServiceTarget, from: CallingWorkload | undefined, setting: Setting): Attempt<Call[]>[] {
  const ports = chosenPorts(findService(target, setting.evidence), target.port);
  return mapTogether(ports, (port) =>
    attempt(() => callsOn(serviceDial("survey", { ...target, port }, setting), from, setting)),
  );
}

/** The Services that a workload's proxies have called. */
function observedCalls(workload: CallingWorkload, setting: Setting): Attempt<Call[]>[] {
  const { question, install, evidence } = setting;
  const pods = samplePods(workload.pods, question.maxPods);
  const called = attempt(() => readProxies(pods, evidence).flatMap(({ metrics }) => calledServices(metrics, install)));
  if (!called.ok) return [called];
  return mapTogether(
    uniqueBy(called.value, (address) => JSON.stringify(address)),
    (address) =>
      attempt(() => {
        const dial = serviceDial("observed", { type: "service", ...address }, setting);
        if (!("service" in dial.destination)) return [];
        const calls = callsOn(dial, workload, setting);
        // A counter outlives the port that it counted, so one that the Service lacks must still be dialled now.
        if (servicePort(dial.destination.service, dial.port)) return calls;
        return calls.filter((call) => growth(pods, outbound.refusedConnections(call), evidence).count > 0);
      }),
  );
}

function workloadCalls(
  { namespace }: WorkloadName,
  workload: CallingWorkload,
  from: CallingWorkload | undefined,
  setting: Setting,
): Attempt<Call[]>[] {
  const fronts = frontsOf(workload.pods, namespace, setting.evidence);
  return together(
    () => flatMapTogether(fronts, (front) => surveyCalls(front, from, setting)),
    () => observedCalls(workload, setting),
  ).flat();
}

function planOfPart(part: Part, setting: Setting): Plan {
  const { question, install, evidence } = setting;
  const workloads = partWorkloads(part, evidence);
  const survey = (listed: string): Attempt<Call[]>[] => {
    const [name = "", namespace = part.namespace] = listed.split(".");
    const found = attempt(() => findService({ namespace, name }, evidence));
    if (!found.ok) return [found];
    const service = found.value;
    if (!service || service.spec.type === "ExternalName" || tcpServicePorts(service).length === 0) return [];
    if (optional(() => isParked(service, evidence))) return [];
    return surveyCalls({ type: "service", namespace, name }, undefined, setting);
  };
  const calls = together(
    () => flatMapTogether(part.services, survey),
    () => flatMapTogether(workloads, (workload) => observedCalls(workload, setting)),
  );
  return { install, maxPods: question.maxPods, calls: calls.flat(), swept: { part, workloads } };
}

export const planOf = derived((question: Question, evidence): Plan => {
  const { target, namespace, meshNamespace, maxPods } = question;
  prefetchControlPlane(meshNamespace ?? USUAL_NAMESPACE, evidence);
  for (const each of namespacesOf(question)) prefetchNamespace(each, evidence);
  const { from, workload } = endsOf(question, evidence);
  const ends = [...(from?.pods ?? []), ...(workload?.pods ?? [])];
  refuseIstio(question, ends);
  const install = installOf(ends.some(isMeshed) ? ends : neighboursOf(question, evidence), meshNamespace, evidence);
  const setting = { question, install, evidence };
  if (target.type === "part") return planOfPart(target, setting);
  const anyPod = from ? undefined : `a meshed pod in ${namespace}`;

  if (target.type === "service")
    return { install, maxPods, calls: surveyCalls(target, from, setting), assumedCaller: anyPod };
  if (target.type === "workload") {
    return {
      install,
      maxPods,
      workload,
      calls: workload ? workloadCalls(target, workload, from, setting) : [],
      assumedCaller: anyPod,
    };
  }
  const dial = namedDial(target, from, setting);
  const assumed = from ? undefined : onlyPossibleCaller(namespace, dial.destination, isMeshed, evidence);
  return {
    install,
    maxPods,
    calls: [attempt(() => callsOn(dial, from ?? assumed, setting))],
    assumedCaller: assumed ? workloadLabel(assumed.ref) : anyPod,
  };
});
