import type { Evidence } from "../../../evidence/evidence.js";
import { GATEWAY_GROUP, type Reference, type RouteObject, type RouteRuleSpec } from "../../../evidence/gateway-api.js";
import type { Question } from "../../../evidence/question.js";
import { faultIn, httpRoutesIn } from "../../../mesh/istio/gateway/api-routes.js";
import { backendHost } from "../../../mesh/istio/gateway/routes.js";
import { type Hop, proxyName } from "../../../mesh/istio/hops.js";
import { registrantOf } from "../../../mesh/istio/hosts.js";
import { routeOriginOf } from "../../../mesh/istio/origin.js";
import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { anyOf, type Draft, defineRule, only } from "../../rule.js";
import { fromStatus } from "../gateway-subjects.js";
import { judgedApiRoutes, judging } from "../object-subjects.js";
import { type EndedHop, hopsEnding, type ProxiedBranch, proxiedBranches } from "../subjects.js";
import { answers, deadBranch, seenFrom } from "../wording.js";
import {
  absentBackend,
  type BackendFlaw,
  invalidBackendsAlone,
  refusedBackend,
  weightless,
} from "./route-backend-invalid-alone.js";

/** istiod routes to this cluster, which never exists, in place of a backend that it may not or cannot use. */
const NO_BACKEND = "UnknownService";

function ruleBehind(
  hop: Hop,
  evidence: Evidence,
): { route: RouteObject; rule: RouteRuleSpec; field: string } | undefined {
  const { group, kind, namespace = "", name, field = "" } = routeOriginOf(hop, evidence)?.ref ?? {};
  if (group !== GATEWAY_GROUP) return undefined;
  const route = httpRoutesIn([namespace], evidence).find((each) => each.kind === kind && each.metadata.name === name);
  const rule = route?.spec.rules?.[Number(/\[(\d+)\]/.exec(field)?.[1])];
  return route && rule && { route, rule, field };
}

function missingBackend(
  route: RouteObject,
  backend: Reference,
  { name: cluster, call }: ProxiedBranch,
  evidence: Evidence,
): BackendFlaw | undefined {
  const host = backendHost(route, backend, call.install);
  if (host !== cluster?.host || backend.port !== cluster.port) return undefined;
  const registrant = registrantOf(host, call, evidence);
  return absentBackend(route, backend, registrant ? [registrant] : [], evidence);
}

function ofBranch(branch: ProxiedBranch, evidence: Evidence): Draft[] {
  const behind = ruleBehind(branch.hop, evidence);
  if (!behind) return [];
  const { route, rule, field } = behind;
  return (rule.backendRefs ?? []).flatMap((backend, index) => {
    const flaw =
      branch.leg.name === NO_BACKEND
        ? refusedBackend(route, backend, evidence)
        : missingBackend(route, backend, branch, evidence);
    if (!flaw || backend.weight === 0) return [];
    const { cause, field: part, ...parts } = flaw;
    const culprit = refOf(route, `${field}.backendRefs[${index}]${part}`);
    return [{ ...parts, culprit, ...deadBranch(branch, cause), evidence: fromStatus(faultIn(route, "ResolvedRefs")) }];
  });
}

function ofHop(hop: EndedHop, evidence: Evidence): Draft[] {
  const behind = hop.call.origin === "named" ? ruleBehind(hop, evidence) : undefined;
  if (!behind || behind.rule.backendRefs?.some(({ weight }) => weight !== 0)) return [];
  const { route, rule, field } = behind;
  return [
    {
      ...weightless(route, rule, field),
      effect: "fails",
      seenAs: seenFrom(hop, hop.ending),
      message: `The rule of ${shortName(refOf(route))} that matches has no backend to send to, so ${proxyName(hop)} ${answers(hop.call, hop.ending)}.`,
    },
  ];
}

export const routeBackendInvalid = defineRule({
  id: "istio/route-backend-invalid",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["declared"],
  explains: ["istio/cluster-missing", "istio/direct-response"],
  page: {
    title: "A Gateway API route has a backend that cannot be used",
    cause:
      "The Service or its port does not exist, a route on a Gateway reaches into another namespace without a ReferenceGrant, or the rule has no backend with any weight. That backend's share of the calls gets 500. Istio's status reports a missing Service, but not a missing port.",
    fix: "Correct `backendRefs`, or create the Service or the ReferenceGrant.",
  },
  subjects: anyOf<ProxiedBranch | EndedHop, Question>(
    only(proxiedBranches, ({ leg }) => leg.ending?.why === "no-cluster"),
    hopsEnding("direct-response"),
  ),
  check: (subject, evidence) => ("leg" in subject ? ofBranch(subject, evidence) : ofHop(subject, evidence)),
  alone: judging(judgedApiRoutes, invalidBackendsAlone),
});
