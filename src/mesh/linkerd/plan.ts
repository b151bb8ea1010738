import { type Attempt, attempt, mapTogether } from "../../evidence/attempt.js";
import { derived } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Question, ServiceTarget, WorkloadName } from "../../evidence/question.js";
import { uniqueBy } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { endsOf, frontsOf, namespacesOf, neighboursOf } from "../kube/ends.js";
import { samplePods } from "../kube/pods.js";
import { chosenPorts, findService, selectedPods, tcpServicePorts } from "../kube/services.js";
import { type CallingWorkload, onlyPossibleCaller, workloadLabel } from "../kube/workloads.js";
import type { Call } from "./call.js";
import { anyCaller, callersOf } from "./callers.js";
import { calledServices } from "./counters.js";
import { type Dial, namedDial, type Setting, serviceDial } from "./dials.js";
import { readProxies } from "./held.js";
import { type Install, installOf, USUAL_NAMESPACE } from "./install.js";
import { prefetchControlPlane, prefetchNamespace } from "./prefetch.js";
import { isMeshed } from "./proxy.js";

/** The calls that a question stands for. One that lacks evidence does not hold up the others. */
export interface Plan {
  install: Install;
  maxPods: number;
  calls: Attempt<Call[]>[];
  /** The workload that is itself the target. */
  workload?: CallingWorkload;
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
  const scope = (index: number): string => `${from?.ref.name ?? ""}#${index}>${dial.label}/`;
  return callers.map((caller, index) => ({
    http2: false,
    byName: false,
    ...dial,
    scope: scope(index),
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

function workloadCalls(
  { namespace }: WorkloadName,
  workload: CallingWorkload,
  from: CallingWorkload | undefined,
  setting: Setting,
): Attempt<Call[]>[] {
  const { question, install, evidence } = setting;
  const inbound = mapTogether(frontsOf(workload.pods, namespace, evidence), (front) =>
    surveyCalls(front, from, setting),
  ).flat();
  const called = attempt(() =>
    readProxies(samplePods(workload.pods, question.maxPods), evidence).flatMap(({ metrics }) =>
      calledServices(metrics, install),
    ),
  );
  if (!called.ok) return [...inbound, called];
  const outbound = mapTogether(
    uniqueBy(called.value, (address) => JSON.stringify(address)),
    (address) =>
      attempt(() => {
        const dial = serviceDial("observed", { type: "service", ...address }, setting);
        // A counter outlives the Service, or the port, that it counted.
        const ports = "service" in dial.destination ? tcpServicePorts(dial.destination.service) : [];
        return ports.some(({ port }) => port === dial.port) ? callsOn(dial, workload, setting) : [];
      }),
  );
  return [...inbound, ...outbound];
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
