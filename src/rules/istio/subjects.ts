import { type Attempt, attempt } from "../../evidence/attempt.js";
import type { Ending, Leg } from "../../mesh/envoy/trace/types.js";
import type { Branch } from "../../mesh/istio/branches.js";
import type { Call, Plan } from "../../mesh/istio/call.js";
import { type End, endsAmong, endsOfCall } from "../../mesh/istio/ends.js";
import type { Hop } from "../../mesh/istio/hops.js";
import { type Journey, journeyOf } from "../../mesh/istio/journey.js";
import { planOf } from "../../mesh/istio/plan.js";
import { callerScope } from "../../mesh/kube/workloads.js";
import { anyOf, expand, type Subjects } from "../rule.js";
import { present } from "../wording.js";

// The things that Istio's rules look at. Each is one step of a call's journey, or the proxies at one of its ends.

export const plans: Subjects<Plan> = { find: (question, evidence) => [attempt(() => planOf(question, evidence))] };

export const calls: Subjects<Call> = { find: (question, evidence) => planOf(question, evidence).calls };

function steps<S>(pick: (journey: Journey) => Attempt<S>[]): Subjects<S> {
  const journeys = expand(calls, (call, evidence) => [journeyOf(call, evidence)]);
  return {
    find: (question, evidence) =>
      journeys.find(question, evidence).flatMap((each) => (each.ok ? pick(each.value) : [each])),
  };
}

export const hops = steps((journey) => journey.hops);
export const branches = steps((journey) => journey.branches);
export const links = steps((journey) => journey.links);

export type EndedHop = Hop & { ending: Ending };

/** Hops where the proxy itself ends the call, for one of these reasons. */
export function hopsEnding(...reasons: Ending["why"][]): Subjects<EndedHop> {
  return expand(hops, (hop) =>
    hop.trace.ending && reasons.includes(hop.trace.ending.why) ? [{ ...hop, ending: hop.trace.ending }] : [],
  );
}

export type ProxiedBranch = Branch & { hop: Hop; leg: Leg };

export const proxiedBranches = expand(branches, (branch): ProxiedBranch[] =>
  branch.hop && branch.leg ? [{ ...branch, hop: branch.hop, leg: branch.leg }] : [],
);

const endsOfCalls = expand(calls, (call, evidence) =>
  call.origin === "observed" && !call.panel ? [] : endsOfCall(call, evidence),
);

function targetEnds(isSampled: boolean): Subjects<End> {
  return expand(plans, ({ install, maxPods, workload, swept }, evidence) => {
    const limits = { install, maxPods: isSampled ? maxPods : Infinity };
    return (swept?.workloads ?? present(workload)).flatMap(({ ref, pods }) => {
      const chosen = swept && isSampled ? pods.filter(swept.panel.reads) : pods;
      return endsAmong(chosen, { scope: swept ? callerScope(ref) : "", side: "caller" }, limits, evidence);
    });
  });
}

export const ends: Subjects<End> = anyOf(endsOfCalls, targetEnds(true));

/** For a rule that needs no proxy's config, a target need not be sampled. */
export const unsampledEnds: Subjects<End> = anyOf(endsOfCalls, targetEnds(false));
