import { optional } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import {
  GATEWAY_GROUP,
  REFERENCE_GRANTS,
  type Reference,
  type RouteObject,
  type RouteRuleSpec,
} from "../../../evidence/gateway-api.js";
import { list } from "../../../evidence/kube-queries.js";
import type { Question } from "../../../evidence/question.js";
import { namespaceOf } from "../../../mesh/istio/declared.js";
import { faultIn, httpRoutesIn, referredNamespace } from "../../../mesh/istio/gateway/api-routes.js";
import { type Hop, proxyName } from "../../../mesh/istio/hops.js";
import { portsOf, registrantOf } from "../../../mesh/istio/hosts.js";
import { routeOriginOf } from "../../../mesh/istio/origin.js";
import { namesOf, refOf, shortName } from "../../../mesh/kube/refs.js";
import { fqdnOf, servicesIn } from "../../../mesh/kube/services.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf } from "../../../support/text.js";
import { anyOf, type Draft, defineRule, only } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { fromStatus } from "../gateway-subjects.js";
import { type EndedHop, hopsEnding, type ProxiedBranch, proxiedBranches } from "../subjects.js";
import { answers, deadBranch, seenFrom } from "../wording.js";

/** istiod routes to this cluster, which never exists, in place of a backend that it may not or cannot use. */
const NO_BACKEND = "UnknownService";

type Flaw = Pick<Draft, "alternatives" | "help"> & { field: string; cause: string };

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

function refusedBackend(route: RouteObject, backend: Reference, evidence: Evidence): Flaw | undefined {
  const { kind = "Service", group = "", name } = backend;
  const namespace = referredNamespace(route, backend);
  if (!["Service", "Hostname", "ServiceImport"].includes(kind) || (kind === "Service" && group !== ""))
    return {
      field: "",
      cause: `Istio cannot route to a ${kind} of group "${group}"`,
      help: "Name a Service, and leave its group out.",
    };
  if (namespace === namespaceOf(route) || !faultIn(route, "ResolvedRefs")?.message?.includes(`${name}/${namespace}`))
    return undefined;
  return {
    field: ".namespace",
    alternatives: (evidence.maybe(list(REFERENCE_GRANTS, namespace)) ?? []).map((grant) => refOf(grant, "spec")),
    cause: `No ReferenceGrant lets ${shortName(refOf(route))} use Service ${namespace}/${name}`,
    help: `Create one in ${namespace}, from ${route.kind}s in ${namespaceOf(route)} to that Service.`,
  };
}

function missingBackend(
  route: RouteObject,
  backend: Reference,
  { name: cluster, call }: ProxiedBranch,
  evidence: Evidence,
): Flaw | undefined {
  const { name, port, kind } = backend;
  const namespace = referredNamespace(route, backend);
  const host = kind === "Hostname" ? name : fqdnOf({ name, namespace }, call.install.clusterDomain);
  if (host !== cluster?.host || port !== cluster.port) return undefined;
  const registrant = registrantOf(host, call, evidence);
  if (!registrant)
    return {
      field: ".name",
      cause: `The route's backend ${namespace === namespaceOf(route) ? "" : `${namespace}/`}${name} does not exist`,
      help: `${suggestion(name, namesOf(optional(() => servicesIn(namespace, evidence)) ?? []))}Correct the name, or create the Service.`,
    };
  if (portsOf(registrant).includes(port)) return undefined;
  return {
    field: ".port",
    alternatives: [refOf(registrant, "spec.ports")],
    cause: `${shortName(refOf(registrant))} has no port ${port}`,
    help: `Name one of its own ports, and not the container's: ${listOf(portsOf(registrant).map(String))}.`,
  };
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
      culprit: refOf(route, `${field}.backendRefs`),
      effect: "fails",
      seenAs: seenFrom(hop, hop.ending),
      message: `The rule of ${shortName(refOf(route))} that matches has no backend to send to, so ${proxyName(hop)} ${answers(hop.call, hop.ending)}.`,
      evidence: [
        fromKubernetes(
          rule.backendRefs?.length
            ? "every backend has weight 0"
            : "it has no backendRefs, and Istio does not fall back to the parent",
        ),
      ],
      help: "Give it a backend with a weight above 0.",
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
});
