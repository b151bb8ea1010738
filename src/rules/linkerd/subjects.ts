import { attempt, mapTogether } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Pod, Service } from "../../evidence/kube-objects.js";
import type { SliceAddress } from "../../mesh/kube/endpoints.js";
import { samplePods } from "../../mesh/kube/pods.js";
import { fullName, type ObjectRef } from "../../mesh/kube/refs.js";
import { topOwner } from "../../mesh/kube/workloads.js";
import type { Call } from "../../mesh/linkerd/call.js";
import { readyReplicas } from "../../mesh/linkerd/control-plane.js";
import { dependsOnCaller, type Gate, gatesOf, isRefused } from "../../mesh/linkerd/gates.js";
import type { Install } from "../../mesh/linkerd/install.js";
import { hopsOf, type Leg, legsOf, podsOf, targetOf } from "../../mesh/linkerd/legs.js";
import { planOf } from "../../mesh/linkerd/plan.js";
import type { Profile } from "../../mesh/linkerd/profile.js";
import { isMeshed } from "../../mesh/linkerd/proxy.js";
import { type Routing, routingOf } from "../../mesh/linkerd/routing.js";
import { groupBy } from "../../support/collections.js";
import { expand, only, type Subject, type Subjects } from "../rule.js";

// The things that rules look at, from the whole mesh down to one group of pods.

export const meshes: Subjects<Subject & { install: Install }> = (question, evidence) => [
  attempt(() => ({ scope: "", install: planOf(question, evidence).install })),
];

export const calls: Subjects<Call> = expand(
  (question, evidence) => planOf(question, evidence).calls,
  (group: Call[]) => group,
);

export const routings: Subjects<Routing> = expand(calls, (call, evidence) => [routingOf(call, evidence)]);

export type ServiceRouting = Routing & { service: Service };

/** Calls to a Service's name, headless or not. */
export const serviceRoutings: Subjects<ServiceRouting> = expand(routings, (routing) => {
  const { destination } = routing.call;
  return "service" in destination ? [{ ...routing, service: destination.service }] : [];
});

/** Calls that the caller's proxy routes by a Service's config. */
export const proxiedRoutings = only(serviceRoutings, ({ mode }) => mode !== "direct");

export type ProfileRouting = ServiceRouting & { profile: Profile; source: ObjectRef };

/** HTTP calls for which the proxy is given a ServiceProfile, whether or not it can use any of it. */
export const profileRoutings: Subjects<ProfileRouting> = expand(proxiedRoutings, (routing) => {
  const profile = routing.translation?.profile;
  return profile?.source && !routing.opaque ? [{ ...routing, profile, source: profile.source }] : [];
});

export const legs: Subjects<Leg> = expand(routings, legsOf);

export interface ServiceLeg extends Subject {
  leg: Leg;
  service: Service;
  addresses: SliceAddress[];
}

export const serviceLegs: Subjects<ServiceLeg> = expand(legs, (leg, evidence) => {
  const target = targetOf(leg, evidence);
  return target.type === "endpoints" && target.service
    ? [{ scope: leg.scope, leg, service: target.service, addresses: target.addresses }]
    : [];
});

/** Legs whose Service exists and has no endpoint for this caller. */
export const emptyLegs = only(serviceLegs, ({ addresses }) => addresses.every(({ excluded }) => excluded));

export const allGates: Subjects<Gate> = expand(legs, gatesOf);
export const gates = only(allGates, ({ carriesCall }) => carriesCall);

/** Gates that turn away a call that someone really makes. With no call named, a denial may be just what was meant. */
export const refusedGates = only(
  gates,
  (gate) => isRefused(gate) && gate.call.origin !== "survey" && !dependsOnCaller(gate),
);

/** Pairs each subject with each ready destination replica. */
export function onEachReplica<S extends Subject>(
  subjects: Subjects<S>,
  installOf: (subject: S) => Install,
): Subjects<Subject & { of: S; replica: Pod }> {
  return expand(subjects, (of, evidence) =>
    readyReplicas(installOf(of), "destination", evidence).map((replica) => ({ scope: of.scope, of, replica })),
  );
}

/** The meshed pods of one workload at one end of a call. */
export interface ProxyGroup extends Subject {
  install: Install;
  owner: ObjectRef;
  pods: Pod[];
  podCount: number;
  role: "caller" | "server" | "target";
}

function groupsOf(pods: readonly Pod[], group: Omit<ProxyGroup, "owner" | "pods">, evidence: Evidence): ProxyGroup[] {
  const byOwner = groupBy(pods.filter(isMeshed), (pod) => fullName(topOwner(pod, evidence)));
  return [...byOwner.values()].map((members) => ({ ...group, owner: topOwner(members[0], evidence), pods: members }));
}

const callerProxies = expand(calls, ({ scope, install, caller }, evidence) =>
  caller.proxied ? groupsOf(caller.pods, { scope, install, podCount: caller.podCount, role: "caller" }, evidence) : [],
);

const serverProxies = expand(
  legs,
  derived((leg: Leg, evidence) => {
    const { hops, podCount } = hopsOf(leg, evidence);
    return groupsOf(podsOf(hops), { scope: leg.scope, install: leg.call.install, podCount, role: "server" }, evidence);
  }),
);

const targetProxies: Subjects<ProxyGroup> = (question, evidence) => {
  const { workload, install } = planOf(question, evidence);
  const pods = workload?.pods ?? [];
  const groups = groupsOf(
    samplePods(pods, question.maxPods),
    { scope: "", install, podCount: pods.length, role: "target" },
    evidence,
  );
  return groups.map((value) => ({ ok: true, value }));
};

export const proxyGroups: Subjects<ProxyGroup> = (question, evidence) =>
  mapTogether([targetProxies, callerProxies, serverProxies], (subjects) => subjects(question, evidence)).flat();
