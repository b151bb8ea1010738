import type { Evidence } from "../../../evidence/evidence.js";
import { API_GATEWAYS, GATEWAY_GROUP, type Reference, type RouteObject } from "../../../evidence/gateway-api.js";
import type { Service } from "../../../evidence/kube-objects.js";
import { list, SERVICES } from "../../../evidence/kube-queries.js";
import { namespaceOf, serviceNameOf, type Vantage, visible } from "../../../mesh/istio/declared.js";
import { conditionsOf, faultIn, referredNamespace } from "../../../mesh/istio/gateway/api-routes.js";
import { portsOf } from "../../../mesh/istio/hosts.js";
import { isIstioParent } from "../../../mesh/istio/inventory/gateway-members.js";
import { isIstioNamespace } from "../../../mesh/istio/inventory/members.js";
import { certain, voidOf } from "../../../mesh/istio/inventory/registry.js";
import { allNamed, fullName, named, namesOf, refOf } from "../../../mesh/kube/refs.js";
import { findService, fqdnOf, servicePort, servicesIn } from "../../../mesh/kube/services.js";
import { isSlipFor } from "../../../support/nearest.js";
import type { Draft } from "../../rule.js";
import { fromStatus } from "../gateway-subjects.js";
import type { Judged } from "../object-subjects.js";

export type Misattachment = Pick<Draft, "alternatives" | "help"> & { field: string; reason: string };

/** Why a parentRef that was meant for the dialled Service does not attach the route to it. */
export function misattached(
  route: RouteObject,
  parent: Reference,
  service: Service,
  port: number,
  evidence: Evidence,
): Misattachment | undefined {
  const { name, namespace } = service.metadata;
  const { kind = "Gateway", group = GATEWAY_GROUP } = parent;
  const home = referredNamespace(route, parent);
  if (
    conditionsOf(route, "Accepted", parent).some(({ status }) => status === "True") &&
    (kind !== "Service" || parent.name !== name || home !== namespace)
  )
    return undefined;
  if (kind === "Gateway") {
    const isService =
      parent.name === name && home === namespace && !named(evidence.need(list(API_GATEWAYS, home)), name);
    return isService
      ? {
          field: "kind",
          reason: "a parent with no kind is a Gateway, and there is none of that name",
          help: 'Set its kind to Service, and its group to "".',
        }
      : undefined;
  }
  if (kind !== "Service") return undefined;
  if (home !== namespace)
    return parent.name === name && !findService({ name, namespace: home }, evidence)
      ? {
          field: "namespace",
          reason: `its parent is ${home}/${name}, which does not exist`,
          help: `Set the parent's namespace to ${namespace}.`,
        }
      : undefined;
  if (parent.name !== name)
    return isSlipFor(parent.name, name, namesOf(servicesIn(namespace, evidence)))
      ? { field: "name", reason: `its parent is Service ${parent.name}, which does not exist`, help: `Write ${name}.` }
      : undefined;
  if (group !== "")
    return {
      field: "group",
      reason: `its parent's group is ${group}, and Istio knows a Service only in the empty group`,
      help: 'Set the group to "".',
    };
  return parent.port !== undefined && !servicePort(service, parent.port)
    ? {
        field: "port",
        reason: `its parent's port is ${parent.port}, which the Service does not have`,
        help: `Write ${port}: the Service's port, and not the container's.`,
      }
    : undefined;
}

function whyStray(
  route: RouteObject,
  parent: Reference,
  vantage: Vantage,
  evidence: Evidence,
): (Misattachment & { restsOnAbsence: boolean }) | undefined {
  const { name, kind = "Gateway" } = parent;
  if (kind !== "Service" && kind !== "Gateway") return undefined;
  const namespace = referredNamespace(route, parent);
  const exact = findService({ name, namespace }, evidence);
  const lack =
    kind === "Service" && !exact
      ? voidOf(fqdnOf({ name, namespace }, vantage.install.clusterDomain), route, vantage, evidence)
      : undefined;
  const slip = lack?.meant && serviceNameOf(lack.meant, vantage.install);
  const [namesake, another] = lack ? allNamed(visible(SERVICES, vantage.namespaces, evidence).objects, name) : [];
  const service = exact ?? (slip ? findService(slip, evidence) : another ? undefined : namesake);
  const found = service && misattached(route, parent, service, portsOf(service)[0] ?? 80, evidence);
  if (found) return { ...found, restsOnAbsence: found.field !== "group" && found.field !== "port" };
  return (
    lack &&
    certain(lack) && {
      field: "name",
      reason: `its parent is Service ${name}, which does not exist`,
      help: "Correct the name, or create the Service.",
      restsOnAbsence: true,
    }
  );
}

export function unusedApiRouteAlone({ object: route, vantage }: Judged<RouteObject>, evidence: Evidence): Draft[] {
  const parents = route.spec.parentRefs ?? [];
  return parents.flatMap((parent, index): Draft[] => {
    // A route that is written for two meshes names its Service once for each.
    const hasTwin = parents.some((other) => other.name === parent.name && other.group === "" && parent.group !== "");
    const isOurs =
      !hasTwin &&
      (parent.kind === "Service"
        ? isIstioParent(route, parent, evidence)
        : isIstioNamespace(namespaceOf(route), evidence));
    const found = isOurs ? whyStray(route, parent, vantage, evidence) : undefined;
    if (!found) return [];
    const { field, reason, ...parts } = found;
    return [
      {
        ...parts,
        culprit: refOf(route, `spec.parentRefs[${index}].${field}`),
        effect: "inert",
        message: `${fullName(refOf(route))} has no effect on calls to ${parent.name}: ${reason}.`,
        evidence: fromStatus(faultIn(route, "Accepted", parent)),
      },
    ];
  });
}
