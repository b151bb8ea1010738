import { questionsOf } from "../../diagnosis/sweep/units.js";
import { attempt, flatMapTogether, mapTogether, NotChecked, together, unwrap } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { KubeObject, Pod } from "../../evidence/kube-objects.js";
import type { Server } from "../../evidence/linkerd/objects.js";
import { isWorkload } from "../../mesh/change/applied.js";
import { applicationPorts, isReady, portNumbers } from "../../mesh/kube/pods.js";
import { refOf } from "../../mesh/kube/refs.js";
import { selects } from "../../mesh/kube/selectors.js";
import type { Call } from "../../mesh/linkerd/call.js";
import { servicesNamedBy } from "../../mesh/linkerd/consumed.js";
import { componentRef, readyReplicas } from "../../mesh/linkerd/control-plane.js";
import { compare, endpointDifferences, opensGet, profileDifferences, unanswered } from "../../mesh/linkerd/drift.js";
import { declaredInbound, serversOver } from "../../mesh/linkerd/inbound-declared.js";
import { type Install, installOf } from "../../mesh/linkerd/install.js";
import { legsOf } from "../../mesh/linkerd/legs.js";
import { declaredOutbound } from "../../mesh/linkerd/outbound-declared.js";
import { planOf } from "../../mesh/linkerd/plan.js";
import { predictedStatuses } from "../../mesh/linkerd/predicted-status.js";
import { proxiesInbound } from "../../mesh/linkerd/proxy.js";
import { portView, routingOf } from "../../mesh/linkerd/routing.js";
import { servedInbound, servedOutbound } from "../../mesh/linkerd/served.js";
import { wholeInbound, wholeOutbound } from "../../mesh/linkerd/served-facts.js";
import type { Holding } from "../../mesh/sweep/holdings.js";
import { passingGaps } from "../../mesh/sweep/lens.js";
import { unique } from "../../support/collections.js";
import type { Aim } from "./aim.js";
import { lagOf } from "./envoy-shortfalls.js";
import { type Progress, progress, progressOfEach } from "./lag.js";

const UNKNOWABLE =
  "Linkerd's proxies acknowledge nothing and do not show their config. A connected one is streamed each change at once, and the rules read its counters for one that is cut off or still in its old mode.";

export function callDifferences(call: Call, replica: Pod, withEndpoints: boolean, evidence: Evidence): string[] {
  if (call.destination.type !== "service") return [];
  const view = portView(call, call.destination.service);
  const outbound = (): string[] => {
    const served = servedOutbound(call, replica, evidence);
    return served.value
      ? compare(wholeOutbound(declaredOutbound(view, evidence)), wholeOutbound(served.value))
      : unanswered(served);
  };
  const endpoints = (): string[] =>
    flatMapTogether(withEndpoints ? legsOf(routingOf(call, evidence), evidence) : [], (leg) =>
      opensGet(leg, evidence) ? endpointDifferences(leg, replica, evidence) : [],
    );
  return together(() => profileDifferences(call, replica, evidence), outbound, endpoints)
    .flat()
    .map((text) => `${text}, for ${call.label}`);
}

export function portDifferences(
  view: { install: Install; pod: Pod; port: number },
  replica: Pod,
  evidence: Evidence,
): string[] {
  const served = servedInbound(view, replica, evidence);
  const found = served.value
    ? compare(wholeInbound(declaredInbound(view, evidence)), wholeInbound(served.value))
    : unanswered(served);
  return found.map((text) => `${text}, for port ${view.port} of pod ${view.pod.metadata.name}`);
}

const isPolicy = (object: KubeObject): boolean =>
  object.apiVersion.startsWith("policy.linkerd.io") ||
  isWorkload(object) ||
  (object.kind.endsWith("Route") && servicesNamedBy(object).length === 0);

/** Made once a look, so that what is worked out from them is remembered. */
const surveyOf = derived((aim: Aim) =>
  derived((holding: Holding, evidence) => {
    const { objects = holding.objects, watch } = aim;
    const touched = objects.flatMap((each) => (each.kind === "Service" ? [each.metadata] : servicesNamedBy(each)));
    const isAll = !aim.objects || objects.some(isWorkload);
    const services = holding.services.filter(
      ({ metadata }) =>
        isAll || touched.some(({ namespace, name }) => namespace === metadata.namespace && name === metadata.name),
    );
    const own = objects.filter(({ metadata }) => metadata.namespace === holding.namespace);
    const questions = questionsOf(
      { ...holding, services, workloads: [], objects: own },
      watch.sweeps[0] ?? { maxPods: 1 },
    );
    // A route that has no status yet is in neither view, so the declared one takes the status that it is due.
    return { questions, due: evidence.through(passingGaps(predictedStatuses(objects))).frozen() };
  }),
);

function progressIn(holding: Holding, aim: Aim, evidence: Evidence): Progress {
  const { objects, canary, watch } = aim;
  const { questions, due } = surveyOf(aim, evidence)(holding, evidence);
  const pods = holding.workloads.flatMap((workload) =>
    workload.pods.filter((pod) => isReady(pod) && (!canary || selects(canary, pod.metadata.labels))).slice(0, 1),
  );
  const install = installOf(
    holding.workloads.flatMap((workload) => workload.pods),
    watch.sweeps[0]?.meshNamespace,
    evidence,
  );
  const replicas = attempt(() => readyReplicas(install, "destination", evidence));
  if (!replicas.ok)
    return progress(
      { obstacles: [replicas.obstacle] },
      replicas.obstacle instanceof NotChecked ? withoutReplicas(install, aim, evidence) : {},
    );
  const culprit = componentRef(install, "destination");
  if (replicas.value.length === 0)
    return progress({
      lags: [{ stage: "replica", culprit, who: "linkerd-destination", details: ["has no ready replica"] }],
    });

  const calls = flatMapTogether(questions, (question) => planOf(question, due).calls);
  const withEndpoints = !objects || objects.some((each) => each.kind === "Service" || isWorkload(each));
  const named = (objects ?? []).filter((each): each is Server => each.kind === "Server");
  const ports = (!objects || objects.some(isPolicy) ? pods : []).flatMap((pod) =>
    unique([
      ...applicationPorts(pod).map(({ containerPort }) => containerPort),
      ...[...serversOver(pod, due), ...named].flatMap(({ spec }) => portNumbers(pod, spec.port)),
    ]).flatMap((port) => (proxiesInbound(pod, port) ? [{ install, pod, port }] : [])),
  );
  return progressOfEach(replicas.value, (replica) => {
    const looks = [
      ...calls.map(
        (group) => () => flatMapTogether(unwrap(group), (call) => callDifferences(call, replica, withEndpoints, due)),
      ),
      ...ports.map((view) => () => portDifferences(view, replica, due)),
    ];
    const found = mapTogether(looks, attempt);
    const shortfalls = found.flatMap((each) => (each.ok ? each.value : [])).map((text) => ({ text }));
    const holder = {
      stage: "replica" as const,
      culprit,
      alternatives: [refOf(replica)],
      who: `replica ${replica.metadata.name}`,
    };
    // Only the change's own Services are compared, so a gate need not wait for a difference to repeat.
    const lag = aim.isStanding
      ? lagOf({ ...holder, who: `${holder.who}, in ${holding.namespace},` }, shortfalls, aim)
      : { lags: shortfalls.length > 0 ? [{ ...holder, details: shortfalls.map(({ text }) => text) }] : [] };
    return progress(lag, { obstacles: found.flatMap((each) => (each.ok ? [] : [each.obstacle])) });
  });
}

/** The controllers have no debounce. This is for their watches, and for a route's status. */
const SETTLING_MS = 2000;

function withoutReplicas(install: Install, { memory }: Aim, { now }: Evidence): Partial<Progress> {
  const isSettled = now - (memory.written?.at ?? 0) >= SETTLING_MS;
  const lag = { stage: "debounce" as const, culprit: componentRef(install, "destination"), who: "the control plane" };
  return isSettled ? {} : { lags: [{ ...lag, details: ["cannot be asked, and may not have the change yet"] }] };
}

export function linkerdProgress(holdings: readonly Holding[], aim: Aim, evidence: Evidence): Progress {
  return progress(
    progressOfEach(holdings, (holding) => progressIn(holding, aim, evidence)),
    { notes: holdings.length > 0 ? [UNKNOWABLE] : [] },
  );
}
