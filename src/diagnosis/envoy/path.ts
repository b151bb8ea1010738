import { optional } from "../../evidence/attempt.js";
import type { EnvoyQuestion } from "../../evidence/envoy/question.js";
import type { Evidence } from "../../evidence/evidence.js";
import { isFault } from "../../mesh/envoy/call.js";
import { usedHosts } from "../../mesh/envoy/counters.js";
import { factsOf, faultsOf } from "../../mesh/envoy/facts.js";
import { answerText, routeLabel } from "../../mesh/envoy/route-words.js";
import { HTTP_RBAC, NETWORK_RBAC } from "../../mesh/envoy/trace/filters.js";
import { fractionOf } from "../../mesh/envoy/trace/matchers.js";
import type { Ending, Leg, Trace } from "../../mesh/envoy/trace/types.js";
import { scopeOf, wholeOf } from "../../rules/envoy/call-subjects.js";
import { sum } from "../../support/collections.js";
import { plural } from "../../support/text.js";
import type { Raised } from "../findings.js";
import type { CallPath, PathLeg, Prediction } from "../report.js";

type Answer = Pick<Ending, "status" | "flag">;

function stepsOf({ listener, chain, host, route, arrival }: Trace): string {
  const steps = [
    listener ? `listener ${listener.name || arrival.port}` : `port ${arrival.port}`,
    chain && `chain ${chain.value.name ?? (chain.path.length > 1 ? chain.path.at(-1) : "default")}`,
    host && `host ${host.value.name}`,
    route && `route ${routeLabel(route.value)}`,
  ];
  return steps.filter(Boolean).join(" ─ ");
}

/** Envoy's own answer to every call of a leg, by its config or by what the rules saw of its connections. */
function answerOn(
  { name, ending }: Leg,
  { isHttp }: Trace,
  raised: readonly Raised[],
): (Answer & { isPartial?: boolean }) | undefined {
  if (ending) return ending;
  const scope = scopeOf({ type: "cds", name });
  const [found] = raised.flatMap(({ draft, scopes }) => {
    const flag = draft.effect === "fails" && draft.seenAs?.find((each) => /^U[FOT]$/.test(each));
    const isPartial = !scopes.includes(wholeOf(scope));
    return flag && (!isPartial || scopes.includes(scope)) ? [{ flag, isPartial }] : [];
  });
  return found && { ...found, status: isHttp ? (found.flag === "UT" ? 504 : 503) : undefined };
}

function endpointsText({ endpoints, used = [], ending, unknown }: Leg): string {
  if (unknown) return "endpoints not known";
  if (ending?.why === "no-cluster") return "no such cluster";
  if (!endpoints) return "the address that was dialled";
  const healthy = endpoints.filter(({ excluded }) => excluded.length === 0).length;
  if (healthy < endpoints.length) return `${healthy} of ${plural(endpoints.length, "endpoint")} healthy`;
  return used.length < healthy ? `${used.length} of ${healthy} endpoints in use` : plural(healthy, "endpoint");
}

function legOf(leg: Leg, trace: Trace, raised: readonly Raised[]): PathLeg {
  const answer = answerOn(leg, trace, raised);
  const state = leg.unknown ? "unknown" : answer || leg.inPanic ? "broken" : "ok";
  const hasRbac = trace.filters.some(({ type }) => type === HTTP_RBAC || type === NETWORK_RBAC);
  return {
    backend: `cluster ${leg.name}`,
    share: leg.share,
    endpoints: `${endpointsText(leg)}${answer ? `: ${answerText(answer)}` : ""}`,
    policy: hasRbac && state === "ok" && trace.stream.doubts.length === 0 ? "allowed by RBAC" : undefined,
    state,
  };
}

const predicted = ({ status, flag }: Answer, share: number): Prediction => ({
  outcome: status === undefined ? "reset" : "answered",
  share,
  status,
  flag,
});

function predictionsOf(trace: Trace, raised: readonly Raised[]): Prediction[] {
  const { ending, unknown, legs } = trace;
  if (unknown) return [{ outcome: "unknown", share: 1 }];
  if (ending) return [predicted(ending, 1)];
  let left = 1;
  const aborted = faultsOf(trace).flatMap(({ value: { abort } }) => {
    const share = left * fractionOf(abort?.percentage);
    left -= share;
    return share > 0 ? [predicted({ status: abort?.http_status ?? 200, flag: "FI" }, share)] : [];
  });
  const routed = legs.map((leg): Prediction => {
    const answer = answerOn(leg, trace, raised);
    const common = { share: left * leg.share, cluster: leg.name };
    if (answer && !answer.isPartial) return { ...predicted(answer, 1), ...common };
    return { outcome: leg.unknown || answer ? "unknown" : "forwarded", ...common };
  });
  return [...aborted, ...routed];
}

/** meshdx dials no backend, so an endpoint that Envoy has never dialled may be down all the same. */
function untriedFacts({ proxy }: EnvoyQuestion, { legs }: Trace, evidence: Evidence): string[] {
  return legs.flatMap((leg) => {
    const hosts = optional(() => usedHosts(proxy, leg, evidence)) ?? [];
    const isUntried = hosts.length > 0 && sum(hosts.map(({ stats }) => stats.cx_total ?? 0)) === 0;
    return isUntried && !leg.cluster?.value.health_checks
      ? [`Envoy has not yet dialled cluster ${leg.name}, so nothing shows whether its endpoints answer.`]
      : [];
  });
}

export function pathOf(
  question: EnvoyQuestion,
  target: string,
  trace: Trace,
  raised: readonly Raised[],
  evidence: Evidence,
): CallPath {
  const { ending, unknown, stream } = trace;
  const legs = trace.legs.map((leg) => legOf(leg, trace, raised));
  const isDoubtful = unknown !== undefined || (stream.doubts.length > 0 && legs.length === 0);
  const isBroken = ending ? isFault(ending) : legs.some(({ state }) => state === "broken");
  const state = isDoubtful || legs.some((leg) => leg.state === "unknown") ? "unknown" : isBroken ? "broken" : "ok";
  const answer = ending && (ending.why === "no-listener" ? "refused" : answerText(ending));
  const outcome = ending ? `${answer}: ${ending.detail}` : unknown && "not followed further";
  return {
    caller: question.sourceIp ?? "caller",
    target,
    routes: [{ route: stepsOf(trace), legs, outcome, state }],
    facts: [...factsOf(trace), ...untriedFacts(question, trace, evidence)],
    predictions: predictionsOf(trace, raised),
  };
}
