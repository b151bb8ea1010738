import { flatMapTogether, mapTogether, unwrap } from "../../evidence/attempt.js";
import type { EnvoyQuestion } from "../../evidence/envoy/question.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Question } from "../../evidence/question.js";
import { meshOf } from "../../mesh/detect.js";
import { retriesOf, timeoutOf } from "../../mesh/envoy/facts.js";
import { traceOf } from "../../mesh/envoy/passage.js";
import type { Trace } from "../../mesh/envoy/trace/types.js";
import { type Branch, branchesOf } from "../../mesh/istio/branches.js";
import { serviceNameOf } from "../../mesh/istio/declared.js";
import { journeyOf } from "../../mesh/istio/journey.js";
import { inForceAt } from "../../mesh/istio/origin.js";
import * as istio from "../../mesh/istio/plan.js";
import { denialAt } from "../../mesh/istio/security/denial.js";
import { type ObjectRef, refOf } from "../../mesh/kube/refs.js";
import type { Call } from "../../mesh/linkerd/call.js";
import { dependsOnCaller, gatesOf, isRefused } from "../../mesh/linkerd/gates.js";
import { legsOf } from "../../mesh/linkerd/legs.js";
import * as linkerd from "../../mesh/linkerd/plan.js";
import { budgetFlaw } from "../../mesh/linkerd/profile.js";
import { routingOf } from "../../mesh/linkerd/routing.js";
import { refAt } from "../../rules/envoy/call-subjects.js";
import { restsOnStandIn } from "../../rules/istio/security-subjects.js";
import { Unmodelled } from "../../support/errors.js";

/** What comes of a call for one group of callers, in terms that both meshes and a plain Envoy share. */
export interface Fate {
  /** Each has every name that it may be given, the usual one first. */
  backends: { names: string[]; share: number }[];
  /** One for each group of servers. Throws where that depends on who calls. */
  admissions(): { isAllowed: boolean; by?: ObjectRef }[];
  /** 0 for none. */
  timeoutMs: number;
  /** "budget" is a profile's, which has no number. */
  retries: number | "budget";
  /** The objects that decide. */
  route?: ObjectRef;
  timeoutFrom?: ObjectRef;
  retryFrom?: ObjectRef;
}

const WHO_CALLS = new Unmodelled(
  "caller",
  "whether the call is admitted depends on who makes it",
  "Give the expectation a from.",
);

function serviceNames(
  { name, namespace }: { name: string; namespace: string },
  port: number,
  callerNamespace: string,
  subset?: string,
): string[] {
  const hosts = [...(namespace === callerNamespace ? [name] : []), `${name}.${namespace}`].flatMap((host) => [
    host,
    `${host}:${port}`,
  ]);
  return [...(subset ? hosts.map((host) => `${host}/${subset}`) : []), ...hosts];
}

function onLinkerd(call: Call, evidence: Evidence): Fate {
  const routing = routingOf(call, evidence);
  const legs = legsOf(routing, evidence);
  const { rule, profileRoute, policyRoute } = routing.choices[0] ?? {};
  const profile = routing.mode === "profile" ? routing.translation?.profile : undefined;
  return {
    backends: legs.map(({ address, label, share }) => ({
      names: address ? serviceNames(address, address.port, call.caller.namespace) : [label],
      share,
    })),
    admissions: () =>
      flatMapTogether(legs, (leg): ReturnType<Fate["admissions"]> => {
        const gates = gatesOf(leg, evidence).filter(({ carriesCall }) => carriesCall);
        if (gates.some(dependsOnCaller)) throw WHO_CALLS;
        const decided = gates.map((gate) => ({
          isAllowed: !isRefused(gate),
          by: gate.decision.authorization?.source ?? gate.policy.server,
        }));
        return gates.length > 0 ? decided : [{ isAllowed: true }];
      }),
    timeoutMs: Math.max(0, rule?.timeouts.requestMs ?? profileRoute?.timeoutMs ?? 0),
    retries: rule?.retry?.limit ?? (profile && profileRoute?.retryable && !budgetFlaw(profile.budget) ? "budget" : 0),
    route: profile?.source ?? policyRoute?.source,
    timeoutFrom: rule?.timeouts.requestMs === undefined ? undefined : rule.timeoutSource,
    retryFrom: rule?.retry && rule.retrySource,
  };
}

const isDenial = ({ ending }: Trace): boolean => ending?.why === "denied" || ending?.why === "unauthenticated";

function ofTrace(trace: Trace): Pick<Fate, "timeoutMs" | "retries"> {
  if (trace.unknown) throw trace.unknown;
  return { timeoutMs: timeoutOf(trace)?.ms ?? 0, retries: retriesOf(trace) };
}

function onIstio(question: Question, evidence: Evidence): Fate[] {
  return flatMapTogether(istio.planOf(question, evidence).calls.map(unwrap), (call) => {
    const journey = journeyOf(call, evidence);
    const [hops, branches] = [journey.hops.map(unwrap), journey.branches.map(unwrap)];
    const backendOf = ({ name, label, leg }: Branch): Fate["backends"][number] => {
      const service = name && serviceNameOf(name.host, call.install);
      const names = !name
        ? [label]
        : service
          ? serviceNames(service, name.port, call.caller.namespace, name.subset)
          : [name.host, `${name.host}:${name.port}`];
      return { names, share: leg?.share ?? 1 };
    };
    const admissions: Fate["admissions"] = () => {
      for (const link of journey.links) unwrap(link);
      const ends = hops.filter(({ role, trace }) => role === "inbound" || isDenial(trace));
      const decided = ends.map((hop) => {
        const { ending, unknown, stream } = hop.trace;
        const doubt = unknown ?? stream.doubts[0];
        if (!ending && doubt) throw doubt;
        if (ending?.why === "denied" && restsOnStandIn(hop)) throw WHO_CALLS;
        const denial = ending?.why === "denied" ? denialAt(hop, evidence) : undefined;
        const allow = denial?.by === "no-allow" ? denial.allows[0] : undefined;
        const by = denial && "held" in denial ? denial.held?.ref : allow && refOf(allow);
        // STRICT mTLS has no chain for a plaintext caller.
        return { isAllowed: !isDenial(hop.trace) && ending?.why !== "no-chain", by };
      });
      return decided.length > 0 ? decided : [{ isAllowed: true }];
    };
    const routed = hops
      .filter(({ link }) => !link)
      .map(
        (hop): Fate => ({
          backends: branchesOf(hop, evidence).map(backendOf),
          admissions,
          ...ofTrace(hop.trace),
          route: inForceAt(hop, evidence),
        }),
      );
    const direct = branches
      .filter(({ hop }) => !hop)
      .map((branch): Fate => {
        const service = "service" in call.destination ? call.destination.service.metadata : undefined;
        const names = service ? serviceNames(service, call.target.port, call.caller.namespace) : [branch.label];
        return { backends: [{ names, share: 1 }], admissions, timeoutMs: 0, retries: 0 };
      });
    return [...routed, ...direct];
  });
}

export function fatesInMesh(question: Question, evidence: Evidence): Fate[] {
  if (meshOf(question, evidence) === "istio") return onIstio(question, evidence);
  return mapTogether(linkerd.planOf(question, evidence).calls.flatMap(unwrap), (call) => onLinkerd(call, evidence));
}

export function fateAtEnvoy(question: EnvoyQuestion, evidence: Evidence): Fate {
  const trace = traceOf(question, evidence);
  const { legs, ending, route, stream } = trace;
  return {
    backends: legs.map(({ name, share }) => ({ names: [name], share })),
    admissions() {
      if (!ending && stream.doubts[0]) throw stream.doubts[0];
      return [{ isAllowed: !isDenial(trace), by: ending?.place && refAt(ending.place, question.proxy) }];
    },
    ...ofTrace(trace),
    route: route && refAt(route, question.proxy),
  };
}
