import { optional } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Gateway, VirtualService } from "../../evidence/istio/objects.js";
import { GATEWAYS, VIRTUAL_SERVICES } from "../../evidence/istio/resources.js";
import { type AnyRoute, type Binding, bindingsOf, hostsOfRoute } from "../../mesh/istio/gateway/routes.js";
import type { Server } from "../../mesh/istio/gateway/servers.js";
import { bondOf, hostsOn } from "../../mesh/istio/inventory/bonds.js";
import { routesBoundTo } from "../../mesh/istio/inventory/gateway-members.js";
import { API_ROUTES } from "../../mesh/istio/inventory/traffic.js";
import { listOf } from "../../support/text.js";
import { type Draft, expand } from "../rule.js";
import { type GatewayFault, nameAt } from "./gateway-subjects.js";
import { type Judged, judged } from "./object-subjects.js";

// Subjects and parts of findings for Gateways and their routes, with no call.

export const judgedGateways = judged(GATEWAYS);

export type JudgedBond = Judged<AnyRoute> & { binding: Binding };

export const judgedBonds = expand(judged<AnyRoute>(VIRTUAL_SERVICES, ...API_ROUTES), (subject): JudgedBond[] =>
  bindingsOf(subject.object).map((binding) => ({ ...subject, binding })),
);

/** A route that some other Gateway takes may name this one for another cluster, or for later. */
export function unbonded(
  { object: route, vantage, binding }: JudgedBond,
  fault: GatewayFault,
  evidence: Evidence,
): Draft {
  const isTaken = bindingsOf(route).some(
    (other) =>
      other.field !== binding.field &&
      (optional(() => bondOf(route, other, vantage, evidence))?.outcome ?? "attached") === "attached",
  );
  return routeLost(fault, isTaken);
}

export function routeLost({ cause, signs: _, isCertain: __, ...parts }: GatewayFault, isTaken: boolean): Draft {
  return {
    ...parts,
    effect: isTaken ? "inert" : "fails",
    message: `${cause}, so ${isTaken ? "only its other Gateways take its calls" : "no gateway takes the route's calls"}.`,
  };
}

/** For a server that takes no call, which fails traffic only if a route counts on it. */
export function deadServers(
  servers: readonly Server[],
  { object, vantage }: Judged<Gateway>,
  cause: string,
  evidence: Evidence,
  isSpared: (route: VirtualService) => boolean = () => false,
): Pick<Draft, "effect" | "message"> {
  const counting = routesBoundTo(object, vantage, evidence).filter(
    (route) =>
      !isSpared(route) && servers.some((server) => hostsOn(server, hostsOfRoute(route, vantage.install)).length > 0),
  );
  const names = listOf(
    counting.map((route) => nameAt(route, { call: vantage })),
    3,
  );
  return counting.length > 0
    ? { effect: "fails", message: `${cause}, so no call there gets to ${names}.` }
    : { effect: "inert", message: `${cause}, so it has no effect.` };
}
