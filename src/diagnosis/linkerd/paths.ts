import { mapTogether } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { EXCLUSION_TEXT } from "../../mesh/kube/endpoints.js";
import type { Call } from "../../mesh/linkerd/call.js";
import { redirectOf } from "../../mesh/linkerd/filters.js";
import { dependsOnCaller, type Gate, gatesOf } from "../../mesh/linkerd/gates.js";
import { AUDIT_POLICY, authorizationLabel, limitFor, policyLabel } from "../../mesh/linkerd/inbound.js";
import { hopsOf, type Leg, legsOf, targetOf } from "../../mesh/linkerd/legs.js";
import { type Choice, type Routing, routingOf } from "../../mesh/linkerd/routing.js";
import { guarded } from "../../rules/rule.js";
import { groupBy, unique } from "../../support/collections.js";
import { plural } from "../../support/text.js";
import type { CallPath, PathLeg, PathRoute, PathState } from "../report.js";
import { factsOf } from "./call-facts.js";

const REFUSALS = {
  "undeclared-port": "the Service has no such port",
  "profile-hangs": "the proxy never gets its profile",
  protocol: "the port expects another protocol",
  "no-route": "no route matches",
};
const UNRESOLVABLE = {
  authority: "not a Service's full name",
  missing: "no such Service",
  "external-name": "an ExternalName Service",
};

function gateText(gate: Gate): { text: string; state: PathState } {
  const { decision, policy, call, client } = gate;
  const { outcome, authorization, route } = decision;
  const on = route?.source && call.request ? ` on ${route.source.kind} ${route.name}` : "";
  if (dependsOnCaller(gate))
    return {
      text: `${policyLabel(policy)} admits only some callers`,
      state: call.origin === "named" ? "unknown" : "ok",
    };
  if (outcome === "wrong-protocol") return { text: `${policyLabel(policy)} expects another protocol`, state: "broken" };
  if (outcome === "no-route") return { text: `${policyLabel(policy)} has no route for it`, state: "broken" };
  if (!authorization)
    return { text: `denied by ${policyLabel(policy)}${on}`, state: call.origin === "survey" ? "ok" : "broken" };
  const limit = policy.rateLimit && limitFor(policy.rateLimit, client);
  const by = authorization.source
    ? authorizationLabel(authorization)
    : policy.server
      ? `${policyLabel(policy)} (${authorization.name})`
      : policyLabel(policy);
  const audited =
    !authorization.source && authorization.name === AUDIT_POLICY ? ", which only logs what it would deny" : "";
  return { text: `allowed by ${by}${on}${audited}${limit ? `, up to ${limit.perSecond}/s a pod` : ""}`, state: "ok" };
}

function policyOf(leg: Leg, evidence: Evidence): Pick<PathLeg, "policy" | "state"> {
  const found = guarded("path", () => gatesOf(leg, evidence));
  if (!found.ok) return { policy: "policy unknown", state: "unknown" };
  const texts = found.value.filter(({ carriesCall }) => carriesCall).map(gateText);
  const state = (["broken", "unknown"] as const).find((bad) => texts.some((each) => each.state === bad)) ?? "ok";
  return { policy: unique(texts.map(({ text }) => text)).join("; ") || "no proxy, so no policy", state };
}

function drawLeg(leg: Leg, evidence: Evidence): PathLeg {
  const named = { backend: leg.label, share: leg.share };
  const found = guarded("path", () => targetOf(leg, evidence));
  if (!found.ok) return { ...named, endpoints: "endpoints unknown", state: "unknown" };
  const target = found.value;
  if (target.type === "failure") return { ...named, endpoints: target.filter.message, state: "broken" };
  if (target.type === "unresolvable") return { ...named, endpoints: UNRESOLVABLE[target.why], state: "broken" };
  const usable = target.addresses.filter(({ excluded }) => !excluded).length;
  const leftOut = target.addresses.flatMap(({ excluded }) =>
    excluded && excluded !== "hostname" && excluded !== "family" ? [EXCLUSION_TEXT[excluded]] : [],
  );
  const reasons = [...groupBy(leftOut, (reason) => reason)].map(([reason, { length }]) => `${length} ${reason}`);
  const endpoints = `${usable === 0 ? "no endpoints" : plural(usable, "endpoint")}${reasons.length > 0 ? ` (${reasons.join(", ")})` : ""}`;
  return usable === 0 ? { ...named, endpoints, state: "broken" } : { ...named, endpoints, ...policyOf(leg, evidence) };
}

function drawChoice(routing: Routing, choice: Choice, evidence: Evidence): PathRoute {
  const route = choice.label;
  const redirect = redirectOf(choice.filters);
  if (redirect) return { route, legs: [], outcome: `redirects with ${redirect.status}`, state: "ok" };
  const legs = guarded("path", () => legsOf(routing, evidence).filter((leg) => leg.choice === choice));
  if (!legs.ok) return { route, legs: [], outcome: "backends unknown", state: "unknown" };
  return { route, legs: mapTogether(legs.value, (leg) => drawLeg(leg, evidence)), state: "ok" };
}

function drawRoutes(routing: Routing, evidence: Evidence): PathRoute[] {
  const { call, refusal, choices } = routing;
  const deadEnd = (outcome: string, state: PathState): PathRoute[] => [{ route: call.label, legs: [], outcome, state }];
  if (call.destination.type === "missing") return deadEnd("no such Service", "broken");
  if (call.destination.type === "outside") return deadEnd("outside the cluster", "unknown");
  return refusal
    ? deadEnd(REFUSALS[refusal], "broken")
    : mapTogether(choices, (choice) => drawChoice(routing, choice, evidence));
}

function samplingFacts(routing: Routing, evidence: Evidence): string[] {
  const counts = guarded("path", () => legsOf(routing, evidence).map((leg) => ({ leg, ...hopsOf(leg, evidence) })));
  const sampled = counts.ok ? counts.value.filter(({ hops, podCount }) => hops.length < podCount) : [];
  return unique(
    sampled.map(
      ({ leg, hops, podCount }) =>
        `Sampled ${hops.length} of the ${podCount} pods behind ${leg.label}; --max-pods raises that.`,
    ),
  );
}

/** The call's path as data. What cannot be drawn is marked unknown, and the rules report why. */
export function pathOf(call: Call, isSplit: boolean, evidence: Evidence): CallPath {
  const { label, pods, podCount } = call.caller;
  const caller = isSplit || pods.length < podCount ? `${label} (${pods.length} of ${podCount} pods)` : label;
  const routing = guarded("path", () => routingOf(call, evidence));
  if (!routing.ok)
    return {
      caller,
      target: call.label,
      routes: [{ route: call.label, legs: [], outcome: "route unknown", state: "unknown" }],
      facts: [],
    };
  return {
    caller,
    target: call.label,
    routes: drawRoutes(routing.value, evidence),
    facts: [...factsOf(routing.value), ...samplingFacts(routing.value, evidence)],
  };
}
