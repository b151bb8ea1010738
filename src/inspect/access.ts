import {
  type Authorization,
  admitsIdentity,
  authorizationLabel,
  type Client,
  type Decision,
  decideConnection,
  decideOnRoute,
  decideRequest,
  type InboundPolicy,
  PROBE_ROUTE,
  policyLabel,
  readsHttp,
} from "../mesh/linkerd/inbound.js";
import { describeRequest, type HttpRequest } from "../mesh/linkerd/request-match.js";
import { listOf } from "../support/text.js";
import { routeName } from "./policy-facts.js";
import type { Remarks } from "./remarks.js";

/** Who is judged against an inbound policy, and on what. */
export interface Visit {
  /** The --from workload; absent when there is none. */
  caller?: string;
  clients: Client[];
  request?: HttpRequest;
  /** The caller's proxy marks the connection as opaque, so the server's reads no HTTP on it. */
  opaque?: boolean;
}

export interface Access {
  /** An index into the policy's routes; absent where only the connection is judged. */
  route?: number;
  allowed: boolean;
  /** What admits the caller, or why nothing does. */
  why: string;
}

export interface InboundView extends InboundPolicy {
  /** For the --from caller's pod that fares worst. */
  access?: Access[];
  /** The index of the route that the request matches; null when it matches none. */
  matched?: number | null;
}

function whyRefused(candidates: readonly Authorization[], client: Client): string {
  const reasons = candidates.map((each) => {
    const who = admitsIdentity(each, client)
      ? `address ${client.ip}`
      : (client.identity ?? "a caller without identity");
    return `${authorizationLabel(each)} does not admit ${who}`;
  });
  return listOf(reasons, 3) || "nothing authorizes it";
}

function accessOf(clients: readonly Client[], decide: (client: Client) => Decision): Access[] {
  const all = clients.map((client) => {
    const { authorization, candidates, outcome } = decide(client);
    if (outcome === "wrong-protocol")
      return { allowed: false, why: "the connection is opaque, and its protocol is fixed to HTTP" };
    return {
      allowed: authorization !== undefined,
      why: authorization ? authorizationLabel(authorization) : whyRefused(candidates, client),
    };
  });
  return [all.find(({ allowed }) => !allowed) ?? all.slice(0, 1)].flat();
}

export function inboundView(policy: InboundPolicy, { caller, clients, request, opaque }: Visit): InboundView {
  // A meshed caller brings HTTP to a TLS Server, which has no route for it.
  if (request && !opaque && policy.protocol === "tls" && clients.some(({ identity }) => identity))
    return { ...policy, matched: null };
  if (opaque || !readsHttp(policy))
    return { ...policy, access: caller ? accessOf(clients, (client) => decideConnection(policy, client)) : undefined };
  const access = policy.routes.flatMap((route, index) =>
    accessOf(clients, (client) => decideOnRoute(policy, route, client)).map((each) => ({ route: index, ...each })),
  );
  // The route is chosen before the client is looked at.
  const hit = request && decideRequest(policy, request, { ip: "0.0.0.0" }).route;
  return {
    ...policy,
    access: caller ? access : undefined,
    matched: request && (hit ? policy.routes.indexOf(hit) : null),
  };
}

export function remarkOnAccess(view: InboundView, { caller, request }: Visit, remarks: Remarks): void {
  const { access = [], matched, routes } = view;
  if (request && matched === null) {
    remarks.problem(
      "unroutable",
      `No route of ${policyLabel(view)} matches ${describeRequest(request)}, so it gets 404.`,
    );
    return;
  }
  for (const { route: index, allowed, why } of access) {
    const route = index === undefined ? undefined : routes[index];
    const bears = matched === undefined ? route?.source || route?.name !== PROBE_ROUTE : index === matched;
    if (allowed || !bears) continue;
    const outcome = route ? `answers ${caller} with 403 on ${routeName(route)}` : `closes connections from ${caller}`;
    const isPartial = !request && route && access.some((other) => other.allowed && routes[other.route ?? 0]?.source);
    const help = isPartial ? "If it never uses that route, name its request with -X and --path." : undefined;
    remarks.problem("denied", `The proxy under ${policyLabel(view)} ${outcome}: ${why}.`, help);
  }
}
