import type { Evidence } from "../../../evidence/evidence.js";
import type { RouteObject } from "../../../evidence/gateway-api.js";
import type { Server } from "../../../evidence/linkerd/objects.js";
import { namesOf, refOf, shortName } from "../../../mesh/kube/refs.js";
import type { Gate } from "../../../mesh/linkerd/gates.js";
import { serversIn, serversOn } from "../../../mesh/linkerd/inbound-declared.js";
import {
  type Flaw,
  isAttached,
  isLayer7,
  routesIn,
  unsupportedFeature,
  wouldMatch,
} from "../../../mesh/linkerd/route-objects.js";
import { onceFor } from "../../../support/collections.js";
import { isSlipFor } from "../../../support/nearest.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { doubtfulGates, policyFault, REFUSAL_SYMPTOMS } from "../refusal.js";
import { whyNotAccepted } from "../route-candidates.js";

function flawOf(
  route: RouteObject,
  server: Server,
  { policy }: Gate,
  evidence: Evidence,
): (Flaw & { help: string }) | undefined {
  const { namespace, name } = server.metadata;
  if (!isAttached(route, { kind: "Server", namespace, name })) {
    const existing = namesOf(serversIn(namespace, evidence));
    const index = (route.spec.parentRefs ?? []).findIndex(
      (ref) => ref.kind === "Server" && (ref.name === name || isSlipFor(ref.name, name, existing)),
    );
    return whyNotAccepted(route, index, name, evidence);
  }
  const unsupported = unsupportedFeature(route);
  if (unsupported) return { ...unsupported, help: "Remove that field." };
  if (policy.routes.some(({ source }) => source?.kind === route.kind && source.name === route.metadata.name))
    return undefined;
  const needed = route.kind === "GRPCRoute" ? "gRPC" : "HTTP/1, HTTP/2 or unknown";
  return {
    field: "spec.parentRefs",
    why: `the Server's proxyProtocol is ${server.spec.proxyProtocol ?? "unknown"}`,
    help: `A ${route.kind} needs the Server's proxyProtocol to be ${needed}.`,
  };
}

const onServers = onceFor((routes: readonly RouteObject[]) =>
  routes.filter(({ spec }) => spec.parentRefs?.some(({ kind }) => kind === "Server")),
);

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
    const candidates = onServers(routesIn([server.metadata.namespace], evidence)).filter((route) =>
      call.request ? wouldMatch(route, call.request) : isLayer7(route),
    );
    return candidates.flatMap((route) => {
      const flaw = flawOf(route, server, gate, evidence);
      if (!flaw) return [];
      const [ofRoute, ofServer] = [refOf(route, flaw.field), refOf(server, "spec.proxyProtocol")];
      return [
        {
          culprit: flaw.field === "spec.parentRefs" ? ofServer : ofRoute,
          alternatives: [ofRoute, ofServer],
          ...policyFault(
            gate,
            `${shortName(ofRoute)} and its authorizations are not in force on Server ${server.metadata.name}`,
            evidence,
          ),
          evidence: [fromKubernetes(flaw.why)],
          help: flaw.help,
        },
      ];
    });
  },
});
