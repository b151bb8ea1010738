import { optional } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import {
  REFERENCE_GRANTS,
  type Reference,
  type RouteObject,
  type RouteRuleSpec,
} from "../../../evidence/gateway-api.js";
import { list } from "../../../evidence/kube-queries.js";
import { namespaceOf } from "../../../mesh/istio/declared.js";
import { faultIn, referredNamespace } from "../../../mesh/istio/gateway/api-routes.js";
import { backendHost, bindingsOf } from "../../../mesh/istio/gateway/routes.js";
import { isService, portsOf } from "../../../mesh/istio/hosts.js";
import { isIstioParent } from "../../../mesh/istio/inventory/gateway-members.js";
import { certain, type Registrant, registrantsOf, voidOf } from "../../../mesh/istio/inventory/registry.js";
import { namesOf, refOf, shortName } from "../../../mesh/kube/refs.js";
import { servicesIn } from "../../../mesh/kube/services.js";
import { sum } from "../../../support/collections.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf } from "../../../support/text.js";
import type { Draft } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { fromStatus } from "../gateway-subjects.js";
import { type Judged, shareOfCalls } from "../object-subjects.js";

export type BackendFlaw = Pick<Draft, "alternatives" | "help" | "restsOnAbsence"> & { field: string; cause: string };

export function refusedBackend(route: RouteObject, backend: Reference, evidence: Evidence): BackendFlaw | undefined {
  const { kind = "Service", group = "", name } = backend;
  const namespace = referredNamespace(route, backend);
  if (!["Service", "Hostname", "ServiceImport", "InferencePool"].includes(kind) || (kind === "Service" && group !== ""))
    return {
      field: "",
      cause: `Istio cannot route to a ${kind} of group "${group}"`,
      help: "Name a Service, and leave its group out.",
    };
  if (namespace === namespaceOf(route) || !faultIn(route, "ResolvedRefs")?.message?.includes(`${name}/${namespace}`))
    return undefined;
  return ungranted(route, backend, evidence);
}

function ungranted(route: RouteObject, backend: Reference, evidence: Evidence): BackendFlaw {
  const [namespace, name] = [referredNamespace(route, backend), backend.name];
  return {
    field: ".namespace",
    alternatives: (evidence.maybe(list(REFERENCE_GRANTS, namespace)) ?? []).map((grant) => refOf(grant, "spec")),
    cause: `No ReferenceGrant lets ${shortName(refOf(route))} use Service ${namespace}/${name}`,
    help: `Create one in ${namespace}, from ${route.kind}s in ${namespaceOf(route)} to that Service.`,
  };
}

export function absentBackend(
  route: RouteObject,
  backend: Reference,
  registrants: readonly Registrant[],
  evidence: Evidence,
): BackendFlaw | undefined {
  const { name, port } = backend;
  const [namespace, [registrant]] = [referredNamespace(route, backend), registrants];
  if (!registrant)
    return {
      field: ".name",
      restsOnAbsence: true,
      cause: `The route's backend ${namespace === namespaceOf(route) ? "" : `${namespace}/`}${name} does not exist`,
      help: `${suggestion(name, namesOf(optional(() => servicesIn(namespace, evidence)) ?? []))}Correct the name, or create the Service.`,
    };
  if (port === undefined || registrants.flatMap(portsOf).includes(port)) return undefined;
  return {
    field: ".port",
    alternatives: [refOf(registrant, "spec.ports")],
    cause: `${shortName(refOf(registrant))} has no port ${port}`,
    help: `Name one of its own ports, and not the container's: ${listOf(portsOf(registrant).map(String))}.`,
  };
}

export function weightless(
  route: RouteObject,
  { backendRefs }: RouteRuleSpec,
  field: string,
): Pick<Draft, "culprit" | "evidence" | "help"> {
  const seen = backendRefs?.length
    ? "every backend has weight 0"
    : "it has no backendRefs, and Istio does not fall back to the parent";
  return {
    culprit: refOf(route, `${field}.backendRefs`),
    evidence: [fromKubernetes(seen)],
    help: "Give it a backend with a weight above 0.",
  };
}

function flawOf(
  backend: Reference,
  { object: route, vantage }: Judged<RouteObject>,
  evidence: Evidence,
): BackendFlaw | undefined {
  const { kind = "Service" } = backend;
  const refused = refusedBackend(route, backend, evidence);
  if (refused || (kind !== "Service" && kind !== "Hostname")) return refused;
  const namespace = referredNamespace(route, backend);
  // A route that is not applied yet has no status. One on a Service needs no grant.
  if (
    namespace !== namespaceOf(route) &&
    bindingsOf(route).length > 0 &&
    evidence.need(list(REFERENCE_GRANTS, namespace)).length === 0
  )
    return { ...ungranted(route, backend, evidence), restsOnAbsence: true };
  const host = backendHost(route, backend, vantage.install);
  const lack = voidOf(host, route, vantage, evidence);
  const registrants = registrantsOf(host, vantage, evidence);
  if (lack) certain(lack);
  else if (registrants.every((each) => isService(each) && each.spec.externalName)) return undefined;
  return absentBackend(route, backend, registrants, evidence);
}

export function invalidBackendsAlone(subject: Judged<RouteObject>, evidence: Evidence): Draft[] {
  const { object: route } = subject;
  const parents = (route.spec.parentRefs ?? []).filter((parent) => isIstioParent(route, parent, evidence));
  if (parents.length === 0) return [];
  const parent = parents.find(({ kind }) => kind === "Service");
  const about = parent && { namespace: referredNamespace(route, parent), name: parent.name };
  const name = shortName(refOf(route));
  return (route.spec.rules ?? []).flatMap((rule, index): Draft[] => {
    const [field, backends] = [`spec.rules[${index}]`, rule.backendRefs ?? []];
    const total = sum(backends.map(({ weight = 1 }) => weight));
    // Beside others, a rule with no backend is a known way to turn some calls away.
    if (total === 0) {
      const isMeant =
        rule.filters?.some(({ type }) => type === "RequestRedirect" || type === "ExtensionRef") ||
        (backends.length === 0 && (route.spec.rules?.length ?? 0) > 1);
      const message = `A rule of ${name} has no backend to send to, so its calls fail.`;
      return isMeant ? [] : [{ ...weightless(route, rule, field), about, effect: "fails", message }];
    }
    return backends.flatMap((backend, position): Draft[] => {
      const { weight = 1 } = backend;
      const flaw = weight > 0 ? flawOf(backend, subject, evidence) : undefined;
      if (!flaw) return [];
      const { cause, field: part, ...parts } = flaw;
      return [
        {
          ...parts,
          about,
          culprit: refOf(route, `${field}.backendRefs[${position}]${part}`),
          effect: "fails",
          message: `${cause}, so ${shareOfCalls(weight / total)} on that rule of ${name} fail.`,
          evidence: fromStatus(faultIn(route, "ResolvedRefs")),
        },
      ];
    });
  });
}
