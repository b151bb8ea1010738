import { mapTogether, together } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import type { Asker } from "../evidence/linkerd/apis.js";
import { fullName, type ObjectRef } from "../mesh/kube/refs.js";
import { outboundFacts } from "../mesh/linkerd/drift.js";
import { failureOf, redirectOf } from "../mesh/linkerd/filters.js";
import type { OutboundPolicy, OutboundRoute, OutboundRule } from "../mesh/linkerd/outbound.js";
import { declaredOutbound } from "../mesh/linkerd/outbound-declared.js";
import { overridesPolicy } from "../mesh/linkerd/profile.js";
import { describeRequest, type HttpRequest, selectRule } from "../mesh/linkerd/request-match.js";
import { portView } from "../mesh/linkerd/routing.js";
import { unique } from "../support/collections.js";
import { hostPort } from "../support/ip.js";
import type { Dial } from "./dials.js";
import { type EndpointsSection, endpointsSection } from "./endpoints.js";
import { routeName } from "./policy-facts.js";
import { profileBackends, surveyProfile } from "./profile.js";
import type { Remarks } from "./remarks.js";
import { requestTo, type Setting } from "./setting.js";
import { type Answer, type Expectation, survey } from "./survey.js";
import { outboundTopic } from "./topics.js";

export interface OutboundView extends OutboundPolicy {
  /** The indexes of the route and the rule that the request matches; null when it matches none. */
  matched?: { route: number; rule: number } | null;
}

export interface OutboundSection {
  api: "OutboundPolicy";
  authority: string;
  /** The address in the request. */
  asked: string;
  askedAs: Asker;
  answers: Answer<OutboundView>[];
  /** It also says where each timeout and retry was written. */
  declared?: OutboundView;
  /** The ServiceProfile that the proxy follows in place of all this. */
  overriddenBy?: ObjectRef;
  backends: EndpointsSection[];
}

type Way = { route: OutboundRoute; rule: OutboundRule };

export const isOpaque = ({ protocol }: OutboundPolicy): boolean => protocol === "opaque" || protocol === "tls";

/** The rule that the request takes, or without one, every rule that some call can. */
function waysOf(policy: OutboundPolicy, request: HttpRequest | undefined): Way[] {
  if (request && !isOpaque(policy))
    return [selectRule(policy.routes, request, policy.protocol === "grpc") ?? []].flat();
  const routes = isOpaque(policy) ? policy.connectionRoutes : policy.routes;
  return routes.flatMap((route) => route.rules.map((rule) => ({ route, rule })));
}

/** The names that a proxy holding this policy passes to Get. */
export function policyBackends(policy: OutboundPolicy, request: HttpRequest | undefined): string[] {
  return waysOf(policy, request)
    .filter(({ rule }) => !failureOf(rule.filters) && !redirectOf(rule.filters))
    .flatMap(({ rule }) => rule.backends)
    .filter(({ weight, filters, authority }) => weight > 0 && !failureOf(filters) && authority.includes(".svc."))
    .map(({ authority }) => authority);
}

export function remarkOnOutbound(policy: OutboundPolicy, request: HttpRequest | undefined, remarks: Remarks): void {
  const ways = waysOf(policy, request);
  if (ways.length === 0)
    remarks.problem("unroutable", `No outbound route matches ${request ? describeRequest(request) : "any call"}.`);
  for (const { route, rule } of ways) {
    const failure = failureOf(rule.filters);
    if (failure)
      remarks.problem("unroutable", `${routeName(route)} fails its calls with ${failure.status}: ${failure.message}.`);
    if (failure || redirectOf(rule.filters)) continue;
    const weighted = rule.backends.filter(({ weight }) => weight > 0);
    if (weighted.length === 0) remarks.problem("unroutable", `${routeName(route)} has no backend with a weight.`);
    for (const { status, message } of weighted.flatMap(({ filters }) => failureOf(filters) ?? []))
      remarks.problem("unroutable", `A backend of ${routeName(route)} fails its share with ${status}: ${message}.`);
  }
}

function expectedOutbound({ call }: Dial, evidence: Evidence): Expectation<OutboundPolicy, OutboundPolicy> | undefined {
  const { service } = call?.destination ?? {};
  if (!call || !service?.spec.ports?.some(({ port }) => port === call.port)) return undefined;
  const declared = declaredOutbound(portView(call, service), evidence);
  const factsOf = (policy: OutboundPolicy): string[] => outboundFacts({ ...call, request: undefined }, policy);
  return { declared, facts: factsOf(declared), factsOf };
}

export function outboundSection(dial: Dial, setting: Setting): OutboundSection {
  const { inquiry, remarks } = setting;
  const { asker, port, host, askedHost, call } = dial;
  const request = requestTo(host, setting);
  const [{ answers, declared }, profiles] = together(
    () => survey(outboundTopic(askedHost, port, asker), (evidence) => expectedOutbound(dial, evidence), setting),
    () => surveyProfile(dial, setting),
  );
  const served = answers.flatMap(({ value }) => value ?? []);
  const shown = served.length === 0 && declared ? [declared] : served;
  const winner = [...profiles.answers.map(({ value }) => value), profiles.declared].find(
    (profile) => profile && overridesPolicy(profile, shown.some(isOpaque)),
  );
  const overriddenBy = winner && (winner.source ?? { kind: "ServiceProfile", name: host });
  if (overriddenBy)
    remarks.notes.push(`See what ${fullName(overriddenBy)} does with: meshdx linkerd profile ${hostPort(host, port)}`);
  else for (const policy of shown) remarkOnOutbound(policy, request, remarks);
  if (call?.destination.type === "headless")
    remarks.notes.push("The Service is headless: a sidecar dials pods, and is never given this policy.");
  const canGet = !inquiry.direct || inquiry.direct.destination !== undefined;
  if (!canGet) {
    remarks.notes.push(
      "This API answers for a missing Service too. Add --destination to check for that, for endpoints and for a ServiceProfile.",
    );
  }

  const inForce = winner
    ? profileBackends({ name: host, ...winner }, port)
    : shown.flatMap((policy) => policyBackends(policy, request));
  const authorities = canGet ? unique(inForce) : [];
  const viewOf = (policy: OutboundPolicy): OutboundView => {
    if (!request || isOpaque(policy)) return policy;
    const [way] = waysOf(policy, request);
    return {
      ...policy,
      matched: way ? { route: policy.routes.indexOf(way.route), rule: way.route.rules.indexOf(way.rule) } : null,
    };
  };
  return {
    api: "OutboundPolicy",
    authority: hostPort(host, port),
    asked: hostPort(askedHost, port),
    askedAs: asker,
    answers: answers.map((answer) => ({ ...answer, value: answer.value && viewOf(answer.value) })),
    declared: declared && viewOf(declared),
    overriddenBy,
    backends: mapTogether(authorities, (authority) => endpointsSection(authority, asker, setting)),
  };
}
