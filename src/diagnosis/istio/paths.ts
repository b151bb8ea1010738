import { attempt, flatMapTogether, mapTogether, optional } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { isFault } from "../../mesh/envoy/call.js";
import { factsOf } from "../../mesh/envoy/facts.js";
import { enforcedRules, HTTP_RBAC, NETWORK_RBAC } from "../../mesh/envoy/trace/filters.js";
import { decide } from "../../mesh/envoy/trace/rbac.js";
import type { Ending } from "../../mesh/envoy/trace/types.js";
import { type Branch, branchesOf } from "../../mesh/istio/branches.js";
import type { Call } from "../../mesh/istio/call.js";
import { entryAt, podlessEntryOf, unreadEntryOf } from "../../mesh/istio/gateway/entries.js";
import type { Hop } from "../../mesh/istio/hops.js";
import { hopsBehind, type Journey, journeyOf } from "../../mesh/istio/journey.js";
import { isMutual, type Link, linksOf } from "../../mesh/istio/links.js";
import { markOf, routeOriginOf } from "../../mesh/istio/origin.js";
import { fullName, namesOf, shortName } from "../../mesh/kube/refs.js";
import { topOwner, workloadLabel } from "../../mesh/kube/workloads.js";
import { restsOnStandIn } from "../../rules/istio/security-subjects.js";
import { answers } from "../../rules/istio/wording.js";
import { guarded } from "../../rules/rule.js";
import { present } from "../../rules/wording.js";
import { groupBy, sum, unique, uniqueBy } from "../../support/collections.js";
import { listOf, plural } from "../../support/text.js";
import type { CallPath, PathLeg, PathRoute, PathState } from "../report.js";
import { declaredPath, enteringAs } from "./gateway-paths.js";

const ENFORCERS = [HTTP_RBAC, NETWORK_RBAC];

/** The AuthorizationPolicy in an RBAC policy's name, ns[shop]-policy[callers]-rule[0]. */
const policyIn = (name: string): string => /policy\[(.*?)\]/.exec(name)?.[1] ?? name;

function endingText({ call }: Hop, ending: Ending): string {
  const denier = ending.why === "denied" && /^DENY policy (\S+)/.exec(ending.detail)?.[1];
  const detail = denier ? `denied by AuthorizationPolicy ${policyIn(denier)}` : ending.detail;
  return `${ending.status === undefined ? "closed" : answers(call, ending).replace("answers ", "")}: ${detail}`;
}

function admission(hop: Hop): { text: string; state: PathState } {
  const { trace, call } = hop;
  const { ending, stream } = trace;
  if (ending?.why === "denied" && call.origin === "named" && restsOnStandIn(hop))
    return { text: "depends on the caller", state: "unknown" };
  // With no call named, a denial or an answer that works as written is no fault.
  if (ending)
    return {
      text: endingText(hop, ending),
      state:
        !isFault(ending) ||
        (call.origin !== "named" && ["denied", "unauthenticated", "direct-response"].includes(ending.why))
          ? "ok"
          : "broken",
    };
  const doubt = trace.unknown ?? stream.doubts[0];
  if (doubt) return { text: `${doubt.what} unknown`, state: "unknown" };
  const allowing = trace.filters
    .filter(({ type }) => ENFORCERS.includes(type))
    .flatMap((use) => {
      const rules = enforcedRules(use)?.value;
      return (rules && !rules.action && decide(rules, stream).policy) || [];
    });
  const by =
    allowing.length > 0 ? `allowed by AuthorizationPolicy ${listOf(allowing.map(policyIn))}` : "no ALLOW policy needed";
  return { text: `${stream.tls?.principals.length ? "mTLS" : stream.tls ? "TLS" : "plaintext"}, ${by}`, state: "ok" };
}

const UNPROXIED = { application: "no proxy, so no policy", outside: "outside the mesh" };

function drawLinks(links: readonly Link[], evidence: Evidence): Pick<PathLeg, "policy" | "state"> {
  const texts = flatMapTogether(links, (link) => {
    if (link.receiver === "application" && isMutual(link.tls))
      return [{ text: "mTLS meets no proxy", state: "broken" }];
    if (link.receiver === "application" || link.receiver === "outside")
      return [{ text: UNPROXIED[link.receiver], state: "ok" }];
    const behind = attempt(() => hopsBehind(link, evidence));
    if (!behind.ok) return [{ text: "its proxy is unknown", state: "unknown" }];
    return link.receiver === "gateway"
      ? [{ text: "a gateway, drawn below", state: "ok" }]
      : behind.value.map(admission);
  });
  const state = (["broken", "unknown"] as const).find((bad) => texts.some((each) => each.state === bad)) ?? "ok";
  return { policy: unique(texts.map(({ text }) => text)).join("; "), state };
}

function drawBranch(branch: Branch, evidence: Evidence): PathLeg {
  const { hop, leg, label } = branch;
  const head = { backend: label, share: leg?.share ?? 1 };
  if (hop && leg?.ending)
    return {
      ...head,
      endpoints: endingText(hop, { ...leg.ending, detail: leg.cluster ? "no endpoints" : "no such cluster" }),
      state: "broken",
    };
  const links = guarded("path", () => linksOf(branch, evidence));
  if (!links.ok && optional(() => unreadEntryOf(branch, evidence)))
    return { ...head, endpoints: "a gateway that you may not read", state: "unknown" };
  if (!links.ok) return { ...head, endpoints: "endpoints unknown", state: "unknown" };
  const usable = sum(links.value.map(({ hosts }) => hosts.length));
  if (usable === 0) return { ...head, endpoints: "no endpoints", state: "broken" };
  const leftOut = (leg?.endpoints?.length ?? usable) - usable;
  return {
    ...head,
    endpoints: `${plural(usable, "endpoint")}${leftOut > 0 ? ` (${leftOut} unhealthy)` : ""}`,
    ...drawLinks(links.value, evidence),
  };
}

function routeLabel(hop: Hop, evidence: Evidence): string {
  const { trace, call } = hop;
  const origin = routeOriginOf(hop, evidence)?.ref;
  if (origin) return `${shortName(origin)} ${origin.field?.replace("spec.", "")}`;
  if (hop.role === "gateway" && trace.ending) return enteringAs(trace.arrival, entryAt(hop, evidence).port);
  return trace.route ? `${trace.route.value.name ?? "unnamed"} route` : trace.legs.length > 0 ? "TCP" : call.label;
}

function drawHop(hop: Hop, evidence: Evidence): PathRoute {
  const { ending, unknown } = hop.trace;
  const route = routeLabel(hop, evidence);
  if (ending) return { route, legs: [], outcome: endingText(hop, ending), state: admission(hop).state };
  if (unknown) return { route, legs: [], outcome: `${unknown.what} unknown`, state: "unknown" };
  return { route, legs: mapTogether(branchesOf(hop, evidence), (branch) => drawBranch(branch, evidence)), state: "ok" };
}

function factsAt(hop: Hop, evidence: Evidence): string[] {
  const rules = hop.trace.legs.flatMap(({ cluster }) => markOf(cluster?.value) ?? []);
  const inForce = unique(present(routeOriginOf(hop, evidence)?.ref, ...rules).map(fullName));
  return [
    ...(hop.call.entersAtCaller && !hop.link
      ? [`The call enters this gateway on ${enteringAs(hop.trace.arrival, hop.call.target.port)}.`]
      : []),
    ...(inForce.length > 0 ? [`In force: ${listOf(inForce)}.`] : []),
    ...(hop.call.origin === "named" ? factsOf(hop.trace) : []),
  ];
}

function samplingFacts({ links }: Journey): string[] {
  const sampled = links.flatMap((link) =>
    link.ok && link.value.pods.length > 0 && link.value.pods.length < link.value.hosts.length ? [link.value] : [],
  );
  return unique(
    sampled.map(
      ({ pods, hosts, branch }) =>
        `Sampled ${pods.length} of the ${hosts.length} pods behind ${branch.label}; --max-pods raises that.`,
    ),
  );
}

/** One path for each proxy that routes the call: the caller's, then each gateway's. */
export function pathsOf(call: Call, evidence: Evidence): CallPath[] {
  const { caller, label: target, destination } = call;
  const journey = journeyOf(call, evidence);
  const routing = journey.hops.flatMap((hop) => (hop.ok && hop.value.role !== "inbound" ? [hop.value] : []));
  const routed = [...groupBy(routing, ({ pods, link }) => `${link?.scope} ${namesOf(pods)}`).values()].map(
    (hops): CallPath => {
      const [first] = hops;
      const count = first.link ? first.outOf : caller.podCount;
      const who = first.link ? workloadLabel(topOwner(first.pod, evidence)) : caller.label;
      return {
        caller: first.pods.length < count ? `${who} (${first.pods.length} of ${count} pods)` : who,
        target,
        routes: uniqueBy(
          mapTogether(hops, (hop) => drawHop(hop, evidence)),
          (route) => JSON.stringify(route),
        ),
        facts: unique(hops.flatMap((hop) => factsAt(hop, evidence))),
      };
    },
  );
  const direct = journey.branches
    .flatMap((branch) => (branch.ok && !branch.value.hop ? [branch.value] : []))
    .map(
      (branch): CallPath => ({
        caller: caller.label,
        target,
        routes: [{ route: "no proxy", legs: [drawBranch(branch, evidence)], state: "ok" }],
        facts: [
          `The call does not pass through a proxy at ${caller.label}: up to the next proxy it has no identity, routes, retries or timeouts.`,
        ],
      }),
    );
  const unasked = [
    podlessEntryOf(call, evidence),
    ...journey.branches.map((branch) =>
      branch.ok ? optional(() => unreadEntryOf(branch.value, evidence)) : undefined,
    ),
  ];
  const declared = present(...unasked).flatMap((entry) => optional(() => declaredPath(entry, evidence)) ?? []);
  const paths = [...direct, ...routed, ...declared];
  paths[0]?.facts.push(...samplingFacts(journey));
  if (paths.length > 0) return paths;
  const deadEnd =
    destination.type === "missing"
      ? { outcome: "no such Service", state: "broken" as const }
      : { outcome: "route unknown", state: "unknown" as const };
  return [{ caller: caller.label, target, routes: [{ route: target, legs: [], ...deadEnd }], facts: [] }];
}
