import type { Evidence } from "../../../evidence/evidence.js";
import type { RouteObject } from "../../../evidence/gateway-api.js";
import type { Server } from "../../../evidence/linkerd/objects.js";
import { named, namesOf, refOf, shortName } from "../../../mesh/kube/refs.js";
import { protocolOf, routeKindOn, serversIn, serversOn } from "../../../mesh/linkerd/inbound-declared.js";
import { isAttached, isLayer7, unsupportedFeature, wouldMatch } from "../../../mesh/linkerd/route-objects.js";
import { routesNearServer } from "../../../mesh/linkerd/servers.js";
import { isSlipFor } from "../../../support/nearest.js";
import { type Draft, defineRule, eachOf } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { following } from "../object-subjects.js";
import { doubtfulGates, type PolicyFault, policyFault, REFUSAL_SYMPTOMS, withoutEffect } from "../refusal.js";
import { whyNotAccepted } from "../route-candidates.js";
import { type ParentFlaw, parentFlaw, routeParents } from "../route-parents.js";

/** Why a route that is attached to the Server is left out all the same. */
function whyLeftOut(route: RouteObject, server: Server): ParentFlaw | undefined {
  const unsupported = unsupportedFeature(route);
  if (unsupported) return { ...unsupported, help: "Remove that field." };
  if (route.kind === routeKindOn(protocolOf(server))) return undefined;
  const needed = route.kind === "GRPCRoute" ? "gRPC" : "HTTP/1, HTTP/2 or unknown";
  return {
    field: "spec.parentRefs",
    why: `the Server's proxyProtocol is ${server.spec.proxyProtocol ?? "unknown"}`,
    help: `A ${route.kind} needs the Server's proxyProtocol to be ${needed}.`,
  };
}

function flawOf(route: RouteObject, server: Server, evidence: Evidence): ParentFlaw | undefined {
  const { namespace, name } = server.metadata;
  if (isAttached(route, { kind: "Server", namespace, name })) return whyLeftOut(route, server);
  const servers = serversIn(namespace, evidence);
  const index = (route.spec.parentRefs ?? []).findIndex(
    (ref) => ref.kind === "Server" && (ref.name === name || isSlipFor(ref.name, name, namesOf(servers))),
  );
  return whyNotAccepted(route, index, name, evidence);
}

function ignored(route: RouteObject, server: Server, flaw: ParentFlaw | undefined, fault: PolicyFault): Draft[] {
  if (!flaw) return [];
  const [ofRoute, ofServer] = [refOf(route, flaw.field), refOf(server, "spec.proxyProtocol")];
  return [
    {
      culprit: flaw.field === "spec.parentRefs" ? ofServer : ofRoute,
      alternatives: [ofRoute, ofServer],
      ...fault(`${shortName(ofRoute)} and its authorizations are not in force on Server ${server.metadata.name}`),
      restsOnAbsence: flaw.isAbsent,
      evidence: [fromKubernetes(flaw.why)],
      help: flaw.help,
    },
  ];
}

export const inboundRouteIgnored = defineRule({
  id: "linkerd/inbound-route-ignored",
  axis: "policy",
  stage: "server",
  stream: "inbound",
  views: ["declared"],
  explains: REFUSAL_SYMPTOMS,
  page: {
    title: "A route meant for the Server is not in force",
    cause:
      "The route is not Accepted, has an unsupported filter, or does not fit the Server's `proxyProtocol`: a GRPCRoute counts only under `gRPC`, and no route counts under `opaque` or `TLS`. The authorizations that target it go with it.",
    fix: "Correct the route's parent, or the Server's `proxyProtocol`.",
  },
  subjects: doubtfulGates,
  check(gate, evidence) {
    const { view, call } = gate;
    const [server] = serversOn(view, evidence);
    if (!server || call.protocol === "tcp") return [];
    return routesNearServer(server, evidence)
      .filter((route) => (call.request ? wouldMatch(route, call.request) : isLayer7(route)))
      .flatMap((route) =>
        ignored(route, server, flawOf(route, server, evidence), (cause) => policyFault(gate, cause, evidence)),
      );
  },
  alone: eachOf(routeParents, ({ route, ref, index }, evidence) => {
    if (ref.kind !== "Server" || !isLayer7(route)) return [];
    const flaw = parentFlaw(route, ref, index, evidence);
    const servers = following(route, () => serversIn(ref.namespace ?? route.metadata.namespace, evidence));
    const server = named(servers, flaw?.meant ?? ref.name);
    return server ? ignored(route, server, flaw ?? whyLeftOut(route, server), withoutEffect) : [];
  }),
});
