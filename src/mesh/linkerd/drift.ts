import { flatMapTogether, mapTogether } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod, Service } from "../../evidence/kube-objects.js";
import { destinationGet, destinationProfile, PORTS } from "../../evidence/linkerd/apis.js";
import type { StreamEnd } from "../../evidence/query.js";
import { peerOf, stillLive } from "../kube/pods.js";
import { findService } from "../kube/services.js";
import { askerOf, type Call } from "./call.js";
import { foldUpdates, readEndpoint, type ServedEndpoint } from "./endpoints-served.js";
import { failureOf } from "./filters.js";
import { type Gate, viewOf, worstDecision } from "./gates.js";
import { type InboundPolicy, limitFor, policyLabel } from "./inbound.js";
import { declaredInbound } from "./inbound-declared.js";
import { type Hop, hopsOf, type Leg, targetOf, usableAddresses } from "./legs.js";
import { describeRetry, describeTimeouts, type OutboundPolicy, routeLabel } from "./outbound.js";
import { declaredOutbound } from "./outbound-declared.js";
import { describeBudget, describeCondition, type Profile } from "./profile.js";
import { proxiesInbound } from "./proxy.js";
import { declaredProfile, policyChoices, portView } from "./routing.js";
import { describeEnd, type Served, servedInbound, servedOutbound, servedProfile } from "./served.js";

// Where one replica's streams part from the declared objects. Each difference is a sentence about that replica.

/** Views that disagree are asked again, and only what differs both times counts, so a rollout raises nothing. */
export function lasting(differences: (evidence: Evidence) => string[], evidence: Evidence): string[] {
  const first = differences(evidence);
  return first.length === 0 ? [] : differences(evidence.later()).filter((difference) => first.includes(difference));
}

export function compare(declared: readonly string[], served: readonly string[]): string[] {
  return [
    ...served.filter((fact) => !declared.includes(fact)).map((fact) => `serves ${fact}`),
    ...declared.filter((fact) => !served.includes(fact)).map((fact) => `lacks ${fact}`),
  ];
}

export function unanswered({ end }: Served<unknown>): string[] {
  return [end ? `ends the stream with ${describeEnd(end)}` : "leaves the stream silent"];
}

/** Whether the caller's proxy opens a Get for this leg. */
export function opensGet(leg: Leg, evidence: Evidence): boolean {
  return leg.routing.mode !== "direct" && targetOf(leg, evidence).type !== "failure";
}

export function servedEndpoints(
  leg: Leg,
  replica: Pod,
  evidence: Evidence,
): { endpoints: ServedEndpoint[]; end?: StreamEnd } {
  const expectSilence = targetOf(leg, evidence).type === "endpoints" && usableAddresses(leg, evidence).length === 0;
  const { frames, end } = evidence.need(
    destinationGet(peerOf(replica, PORTS.destination), leg.backend.authority, askerOf(leg.call.caller), expectSilence),
  );
  return { endpoints: foldUpdates(frames), end };
}

export function endpointDifferences(leg: Leg, replica: Pod, evidence: Evidence): string[] {
  const { endpoints, end } = servedEndpoints(leg, replica, evidence);
  const exists = targetOf(leg, evidence).type === "endpoints";
  // Any other status is no sign of lag, and the rule backend-unresolved reports it.
  if (end) return exists && end.code === "NotFound" ? unanswered({ end }) : [];
  if (!exists) return [`still resolves ${leg.label}`];
  const label = (address: string, pod: string | undefined): string => (pod ? `${address} (pod ${pod})` : address);
  return compare(
    usableAddresses(leg, evidence).map(({ address, target }) =>
      label(address, target?.kind === "Pod" ? target.name : undefined),
    ),
    endpoints.map(({ address, labels }) => label(address, labels.pod)),
  );
}

/** A proxy that dials a pod's address learns whom to expect there from GetProfile. */
export function podProfileDifferences(leg: Leg, replica: Pod, evidence: Evidence): string[] {
  const hops = hopsOf(leg, evidence).hops.filter(({ ready, pod, port }) => ready && proxiesInbound(pod, port));
  return flatMapTogether(hops, ({ address, pod }) => {
    const { frames, end } = evidence.need(
      destinationProfile(peerOf(replica, PORTS.destination), address, askerOf(leg.call.caller)),
    );
    const endpoint = frames.at(-1)?.endpoint;
    if (frames.length === 0) return unanswered({ end }).map((text) => `${text} for ${address}`);
    return endpoint && readEndpoint(endpoint).labels.pod === pod.metadata.name
      ? []
      : [`does not know that ${address} is pod ${pod.metadata.name}`];
  });
}

export function profileFacts({ routes, budget, overrides }: Profile): string[] {
  return [
    ...routes.map(({ index, name, condition, retryable, timeoutMs, classes }) => {
      const tuning = [
        ...describeTimeouts({ requestMs: timeoutMs }),
        ...(retryable ? ["retryable"] : []),
        ...(classes.length > 0 ? [JSON.stringify(classes)] : []),
      ];
      return `route ${index} "${name}" (${[describeCondition(condition), ...tuning].join(", ")})`;
    }),
    ...overrides.map(({ authority, weight }) => `override ${authority} with weight ${weight}`),
    `budget ${describeBudget(budget)}`,
  ];
}

/** The Service as this sample shows it. */
function currentService({ destination }: Call, evidence: Evidence): Service | undefined {
  return "service" in destination ? findService(destination.service.metadata, evidence) : undefined;
}

export function profileDifferences(call: Call, replica: Pod, evidence: Evidence): string[] {
  const service = currentService(call, evidence);
  const declared = service && declaredProfile(call, service, evidence).profile;
  // An untranslatable profile has its own rule.
  if (!declared) return [];
  const served = servedProfile(call, replica, evidence);
  return served.value ? compare(profileFacts(declared), profileFacts(served.value)) : unanswered(served);
}

/** Only what this call meets is compared, so a stale route for another path is not reported against it. Header
 * filters compare without their direction, which the controller gets wrong for Linkerd's own HTTPRoute. */
export function outboundFacts(call: Call, policy: OutboundPolicy): string[] {
  const routes = policyChoices(call, policy).map(({ policyRoute = {}, rule, filters, backends }) => {
    const legs = backends.map(
      (backend) =>
        `${failureOf(backend.filters) ? "an invalid backend" : backend.authority} at weight ${backend.weight}`,
    );
    const tuning = [...describeTimeouts(rule?.timeouts ?? {}), ...(rule?.retry ? [describeRetry(rule.retry)] : [])];
    return `${routeLabel(policyRoute)} (${[...legs, ...tuning, ...filters.map(({ type }) => `${type.replace(/.*-/, "")} filter`)].join(", ")})`;
  });
  return [`protocol ${policy.protocol}`, ...routes];
}

export function outboundDifferences(call: Call, replica: Pod, evidence: Evidence): string[] {
  const service = currentService(call, evidence);
  if (!service) return [];
  const served = servedOutbound(call, replica, evidence);
  const declared = declaredOutbound(portView(call, service), evidence);
  return served.value ? compare(outboundFacts(call, declared), outboundFacts(call, served.value)) : unanswered(served);
}

/** The outcome of this very call under a policy, as one sentence. */
function inboundFact(leg: Leg, hop: Hop, policy: InboundPolicy): string {
  const { client, decision } = worstDecision(leg, hop, policy);
  const limit = policy.rateLimit && limitFor(policy.rateLimit, client);
  const route = decision.route?.source && leg.call.request ? ` on ${routeLabel(decision.route)}` : "";
  return `${policyLabel(policy)} (${policy.protocol}): ${decision.outcome}${route}${limit ? `, ${limit.perSecond} requests a second` : ""}`;
}

export function inboundDifferences({ leg, hops }: Gate, replica: Pod, evidence: Evidence): string[] {
  const current = hops.flatMap((hop) =>
    [stillLive(hop.pod, evidence)].flatMap((pod) => (pod ? [{ ...hop, pod }] : [])),
  );
  const answers = mapTogether(current, (hop) => ({ hop, served: servedInbound(viewOf(leg, hop), replica, evidence) }));
  return answers.flatMap(({ hop, served }) => {
    const declared = inboundFact(leg, hop, declaredInbound(viewOf(leg, hop), evidence));
    const streamed = served.value && inboundFact(leg, hop, served.value);
    if (streamed === declared) return [];
    const what = streamed ? `serves ${streamed}, where Kubernetes has ${declared},` : unanswered(served)[0];
    return [`${what} for pod ${hop.pod.metadata.name}`];
  });
}
