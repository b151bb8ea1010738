import { attempt, optional } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod, Service } from "../../evidence/kube-objects.js";
import { isWholeNamespace } from "../../evidence/question.js";
import type { Emptiness } from "../../mesh/kube/emptiness.js";
import { isReady, samplePods } from "../../mesh/kube/pods.js";
import { fullName, type ObjectRef } from "../../mesh/kube/refs.js";
import { callerScope, siblingCount, topOwner } from "../../mesh/kube/workloads.js";
import { readyHopsOf } from "../../mesh/linkerd/answers.js";
import type { Call } from "../../mesh/linkerd/call.js";
import { asksReplicas } from "../../mesh/linkerd/call.js";
import { readyReplicas } from "../../mesh/linkerd/control-plane.js";
import { opensGet } from "../../mesh/linkerd/drift.js";
import { emptinessOf } from "../../mesh/linkerd/emptiness.js";
import { dependsOnCaller, type Gate, gatesOf, isRefused } from "../../mesh/linkerd/gates.js";
import type { Install } from "../../mesh/linkerd/install.js";
import { hopsOf, type Leg, legsOf, podsOf } from "../../mesh/linkerd/legs.js";
import { type Plan, planOf } from "../../mesh/linkerd/plan.js";
import type { Profile } from "../../mesh/linkerd/profile.js";
import { heldCondition, type ProfileRoute } from "../../mesh/linkerd/profile.js";
import { isMeshed } from "../../mesh/linkerd/proxy.js";
import { type Routing, routingOf } from "../../mesh/linkerd/routing.js";
import { groupBy } from "../../support/collections.js";
import { anyOf, expand, only, type Subject, type Subjects } from "../rule.js";
import { present } from "../wording.js";

// The things that rules look at, from the whole mesh down to one group of pods.

export const plans: Subjects<Plan> = { find: (question, evidence) => [attempt(() => planOf(question, evidence))] };

export const meshes: Subjects<Subject & { install: Install; call?: never }> = expand(plans, ({ install, swept }) =>
  swept && !isWholeNamespace(swept.part) ? [] : [{ scope: "", install }],
);

export const calls: Subjects<Call> = expand(
  { find: (question, evidence) => planOf(question, evidence).calls },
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

/** Legs whose Service exists and has no endpoint for this caller. */
export const emptyLegs: Subjects<Subject & { leg: Leg; empty: Emptiness }> = expand(legs, (leg, evidence) => {
  const empty = emptinessOf(leg, evidence);
  return empty ? [{ scope: leg.scope, leg, empty }] : [];
});

/** Legs for which the caller's proxy opens a Get. */
export const discoveredLegs = only(legs, opensGet);

export const allGates: Subjects<Gate> = expand(legs, gatesOf);
export const gates = only(allGates, ({ carriesCall }) => carriesCall);

/** Gates that turn away a call that someone really makes. With no call named, a denial may be just what was meant. */
export const refusedGates = only(
  gates,
  (gate) => isRefused(gate) && gate.call.origin !== "survey" && !dependsOnCaller(gate),
);

/** Pairs each subject with each ready destination replica, where its call is one that they are asked about. */
export function onEachReplica<S extends Subject & { call?: Call }>(
  subjects: Subjects<S>,
  installOf: (subject: S) => Install,
): Subjects<Subject & { of: S; replica: Pod }> {
  return expand(subjects, (of, evidence) =>
    (of.call && !asksReplicas(of.call) ? [] : readyReplicas(installOf(of), "destination", evidence)).map((replica) => ({
      scope: of.scope,
      of,
      replica,
    })),
  );
}

/** The meshed pods of one workload at one end of a call. */
export interface ProxyGroup extends Subject {
  install: Install;
  owner: ObjectRef;
  pods: Pod[];
  /** Of the whole workload. */
  podCount: number;
  role: "caller" | "server" | "target";
  /** The pods at the other end. */
  peers: Pod[];
  /** Some pod is ready to do this end's work, if not of this workload then of another behind the same Service. */
  isServing: boolean;
}

function groupsOf(
  pods: readonly Pod[],
  group: Omit<ProxyGroup, "owner" | "pods" | "podCount">,
  evidence: Evidence,
): ProxyGroup[] {
  const byOwner = groupBy(pods.filter(isMeshed), (pod) => fullName(topOwner(pod, evidence)));
  return [...byOwner.values()].map((members) => ({
    ...group,
    owner: topOwner(members[0], evidence),
    pods: members,
    podCount: siblingCount(members[0], evidence),
  }));
}

const callerProxies = expand(calls, (call, evidence) => {
  const { scope, install, caller } = call;
  const peers = podsOf(optional(() => readyHopsOf(call, evidence)) ?? []);
  return caller.proxied
    ? groupsOf(caller.pods, { scope, install, role: "caller", peers, isServing: caller.pods.some(isReady) }, evidence)
    : [];
});

const serverProxies = expand(legs, (leg, evidence) => {
  const { hops } = hopsOf(leg, evidence);
  const { install, caller } = leg.call;
  return groupsOf(
    podsOf(hops),
    { scope: leg.scope, install, role: "server", peers: caller.pods, isServing: hops.some(({ ready }) => ready) },
    evidence,
  );
});

function targetProxies(pick: (pods: Pod[], most: number) => Pod[]): Subjects<ProxyGroup> {
  return expand(plans, ({ workload, swept, install, maxPods }, evidence) =>
    (swept?.workloads ?? present(workload)).flatMap(({ ref, pods }) => {
      const scope = swept ? callerScope(ref) : "";
      return groupsOf(
        pick(pods, maxPods),
        { scope, install, role: "target", peers: [], isServing: pods.some(isReady) },
        evidence,
      );
    }),
  );
}

export const proxyGroups = anyOf(targetProxies(samplePods), callerProxies, serverProxies);

/** For a rule that reads only the pods' specs, a target need not be sampled. */
export const unsampledGroups = anyOf(
  targetProxies((pods) => pods),
  callerProxies,
  serverProxies,
);

/** The profile's routes that the call takes: one for a request, and with none named, all that the proxy holds. */
export function routesOnPath({ call, profile, choices }: ProfileRouting): ProfileRoute[] {
  return call.request
    ? choices.flatMap(({ profileRoute }) => profileRoute ?? [])
    : profile.routes.filter(heldCondition);
}
