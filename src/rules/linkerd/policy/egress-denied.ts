import type { Evidence } from "../../../evidence/evidence.js";
import type { RouteObject } from "../../../evidence/gateway-api.js";
import { list } from "../../../evidence/kube-queries.js";
import type { EgressNetwork } from "../../../evidence/linkerd/objects.js";
import { EGRESS_NETWORKS } from "../../../evidence/linkerd/resources.js";
import { namesOf, oldestFirst, refOf } from "../../../mesh/kube/refs.js";
import type { Call } from "../../../mesh/linkerd/call.js";
import { selectByHost } from "../../../mesh/linkerd/request-match.js";
import { isAttached, isLayer7, matchable, routesIn, wouldMatch } from "../../../mesh/linkerd/route-objects.js";
import { Unmodelled } from "../../../support/errors.js";
import { cidrContains, isIP } from "../../../support/ip.js";
import { listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { calls } from "../subjects.js";
import { answer } from "../wording.js";

/** A name's address is not known here, so it counts as covered only by a network that covers everything outside. */
function prefixCovering({ spec: { networks } }: EgressNetwork, { host, install }: Call): number | undefined {
  const ip = isIP(host) ? host : undefined;
  if (!networks?.length) return ip && install.clusterNetworks.some((cidr) => cidrContains(cidr, ip)) ? undefined : 0;
  const covering = networks.filter(({ cidr, except = [] }) =>
    ip ? cidrContains(cidr, ip) && !except.some((hole) => cidrContains(hole, ip)) : cidr === "0.0.0.0/0",
  );
  return covering.length > 0 ? Math.max(...covering.map(({ cidr }) => Number(cidr.split("/")[1] ?? 128))) : undefined;
}

/** The caller's namespace comes before the global one; then the narrowest network wins, then the oldest. */
function networkFor(call: Call, evidence: Evidence): EgressNetwork | undefined {
  const own = evidence.need(list(EGRESS_NETWORKS, call.caller.namespace));
  const candidates = oldestFirst(
    own.length > 0 ? own : (evidence.maybe(list(EGRESS_NETWORKS, call.install.egressNamespace)) ?? []),
  );
  if (!isIP(call.host) && candidates.some((network) => prefixCovering(network, call) === undefined)) return undefined;
  const covering = candidates.flatMap((network) =>
    present(prefixCovering(network, call)).map((prefix) => ({ network, prefix })),
  );
  return covering.sort((a, b) => b.prefix - a.prefix)[0]?.network;
}

function letsThrough(route: RouteObject, { request, host }: Call): boolean {
  if (isLayer7(route)) return request !== undefined && wouldMatch(route, request);
  return route.kind === "TCPRoute" || (!request && selectByHost([matchable(route)], host) !== undefined);
}

export const egressDenied = defineRule({
  id: "linkerd/egress-denied",
  axis: "policy",
  stage: "caller",
  stream: "outbound",
  views: ["declared"],
  page: {
    title: "An EgressNetwork denies a call that leaves the cluster",
    cause:
      "With `trafficPolicy: Deny`, the caller's own proxy refuses whatever no attached route matches: 403 for HTTP, a closed connection otherwise. Any other call that leaves the cluster is the unknown `outside`, since nothing there can be inspected.",
    fix: "Attach an HTTPRoute, TLSRoute or TCPRoute for this destination to the EgressNetwork.",
  },
  subjects: only(calls, ({ destination, byName }) => destination.type === "outside" && !byName),
  check(call, evidence) {
    const network = call.caller.proxied ? networkFor(call, evidence) : undefined;
    const parent = network && { kind: "EgressNetwork" as const, ...network.metadata, port: call.port };
    const routes = parent
      ? routesIn([parent.namespace, call.caller.namespace], evidence).filter((route) => isAttached(route, parent))
      : [];
    if (network?.spec.trafficPolicy !== "Deny" || routes.some((route) => letsThrough(route, call))) {
      const host = call.destination.type === "outside" ? call.destination.host : call.host;
      throw new Unmodelled(
        `outside ${host}`,
        `${host} is no Service or pod of this cluster, so only egress policy was checked, and no denial was found`,
        call.destination.via
          ? "An ExternalName is not looked up in the namespace: to point it at a Service, write NAME.NAMESPACE.svc.DOMAIN."
          : "Check its name, DNS and the network from the caller's pod.",
      );
    }
    return [
      {
        culprit: refOf(network, "spec.trafficPolicy"),
        alternatives: routes.map((route) => refOf(route)),
        effect: "fails",
        seenAs: ["403", "FailedPrecondition", "reset"],
        message: `EgressNetwork ${network.metadata.name} denies ${call.label}, so the caller's own proxy ${call.request ? `answers ${answer(call, "403", "FailedPrecondition")}` : "closes the connection"}.`,
        evidence: [
          fromKubernetes(
            `its trafficPolicy is Deny, and ${routes.length > 0 ? `${listOf(namesOf(routes))} on this port does not match` : "no route is attached on this port"}`,
          ),
        ],
        help: "If this call should be let out, attach a route for it to the EgressNetwork.",
      },
    ];
  },
});
