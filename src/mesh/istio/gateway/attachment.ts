import type { Evidence } from "../../../evidence/evidence.js";
import type { RouteObject } from "../../../evidence/gateway-api.js";
import { GATEWAYS } from "../../../evidence/istio/resources.js";
import { ALL_NAMESPACES, get, list, NAMESPACES } from "../../../evidence/kube-queries.js";
import { selects } from "../../kube/selectors.js";
import { meshConfigOf } from "../control-plane.js";
import { hostsMeet, isDenied, isExportedTo, namespaceOf } from "../declared.js";
import { conditionsOf, faultIn } from "./api-routes.js";
import {
  type AnyRoute,
  type Binding,
  bindingsOf,
  hostsOfRoute,
  isApiRoute,
  isBoundTo,
  type RouteRule,
  rulesOf,
} from "./routes.js";
import { type AnyGateway, readsHttp, type Server, serversOf, usesTls } from "./servers.js";
import { closeness, type Site, serverFit } from "./site.js";

/** Where a route falls short of taking a call at a gateway, from the earliest step to the last. */
export const OUTCOMES = [
  /** It names no Gateway. */
  "unbound",
  /** Its Gateway is for other pods, or for none. */
  "selector",
  "dangling",
  /** Its parentRef names a listener or a port that the Gateway lacks. */
  "section",
  "port",
  "protocol",
  "host",
  "dropped",
  /** Another server fits the SNI more closely, and has routes of its own. */
  "outmatched",
  /** The server is there, and nothing is bound to it for this host. */
  "no-route",
  "other-hosts",
  /** Its status says so, for a Gateway that may not be read. */
  "refused",
  /** The server takes no routes from its namespace, or of its kind. */
  "shut-out",
  "not-exported",
  "no-rule",
  "routed",
] as const;

/** The route's own reference, or the server's choice of routes, keeps it from a Gateway. */
export const DETACHED: Attachment["outcome"][] = ["dangling", "section", "refused", "shut-out", "not-exported"];

export interface Attachment {
  outcome: (typeof OUTCOMES)[number];
  route: AnyRoute;
  binding?: Binding;
  /** Absent too where the Gateway may not be read. */
  server?: Server;
  rule?: RouteRule;
}

function fitsProtocol(server: Server, { entry: { sent } }: Site): boolean {
  if (server.reads === "tcp") return true;
  if (!readsHttp(server)) return sent.tls.length > 0;
  return sent.request !== undefined && sent.tls.length === Number(usesTls(server));
}

/** What keeps a server from the call, whatever is bound to it. */
export function serverOutcome(server: Server, site: Site): Attachment["outcome"] | undefined {
  if (!site.servers.includes(server)) return "selector";
  if (!site.onPort.includes(server)) return "port";
  if (!fitsProtocol(server, site)) return "protocol";
  const sni = site.entry.sent.tls[0]?.sni?.toLowerCase() ?? "";
  const names = [...(usesTls(server) ? [sni] : []), ...(readsHttp(server) ? [site.host] : [])];
  if (names.some((name) => serverFit(server, name) === 0)) return "host";
  if (site.dropped.has(server)) return "dropped";
  // A passthrough server has no filter chain of its own: its routes' sniHosts make them.
  const isOutmatched = usesTls(server) && server.reads !== "passthrough" && server !== site.handshaker;
  return isOutmatched ? "outmatched" : undefined;
}

const ROUTE_KINDS = {
  http: ["HTTPRoute", "GRPCRoute"],
  https: ["HTTPRoute", "GRPCRoute"],
  passthrough: ["TLSRoute"],
  tls: ["TCPRoute"],
  tcp: ["TCPRoute"],
};

export const admitsKind = ({ listener, reads }: Server, { kind }: RouteObject): boolean =>
  (listener?.allowedRoutes?.kinds?.map((each) => each.kind) ?? ROUTE_KINDS[reads]).includes(kind);

/** Whether a server takes this route for the `wanted` host, by the route's namespace and kind. */
export function admitsRoute(server: Server, route: AnyRoute, wanted: string, evidence: Evidence): boolean {
  const home = namespaceOf(route);
  if (!isApiRoute(route))
    return server.hosts.some(
      ({ namespace, host }) => ["*", home].includes(namespace) && (server.reads === "tcp" || hostsMeet(host, wanted)),
    );
  if (!admitsKind(server, route)) return false;
  const { from = "Same", selector = {} } = server.listener?.allowedRoutes?.namespaces ?? {};
  if (from !== "Selector") return from === "All" || home === namespaceOf(server.gateway);
  return selects(selector, {
    "kubernetes.io/metadata.name": home,
    ...evidence.need(get(NAMESPACES, ALL_NAMESPACES, home))?.metadata.labels,
  });
}

/** A server that does not read HTTP takes a route whose hosts meet its own, whatever the call's name. */
function hasHost(route: AnyRoute, server: Server | undefined, site: Site): boolean {
  const hosts = hostsOfRoute(route, site.install);
  if (!server || readsHttp(server) || (isApiRoute(route) && server.reads === "passthrough"))
    return closeness(hosts, site.host) > 0;
  return server.hosts.some(({ host }) => hosts.some((each) => hostsMeet(each, host)));
}

/** The rule that takes the call, or that would if the route were attached. */
export function ruleTaking({ route, binding, server }: Omit<Attachment, "outcome">, site: Site): RouteRule | undefined {
  const { sent, port } = site.entry;
  // A server that is not known may be of any kind that could take such a call.
  const kinds: Server["reads"][] = sent.tls.length > 0 ? ["https", "passthrough", "tls"] : ["http", "tcp"];
  return (server ? [server] : kinds.map((reads) => ({ reads, port })))
    .flatMap((each) => (binding ? rulesOf(route, binding, each, site.install) : []))
    .find((each) => each.takes(sent));
}

function onServer(
  route: AnyRoute,
  binding: Binding,
  server: Server | undefined,
  site: Site,
  evidence: Evidence,
): Attachment {
  const ends = (outcome: Attachment["outcome"]): Attachment => ({ outcome, route, binding, server });
  const early = server && serverOutcome(server, site);
  if (early) return ends(early);
  if (!hasHost(route, server, site)) return ends("other-hosts");
  if (server && !admitsRoute(server, route, site.host, evidence)) return ends("shut-out");
  if (
    !isApiRoute(route) &&
    !isExportedTo(route, site.namespace ?? site.install.namespace, meshConfigOf(site.install, evidence))
  )
    return ends("not-exported");
  const rule = ruleTaking({ route, binding, server }, site);
  return rule ? { ...ends("routed"), rule } : ends("no-rule");
}

export function isHiddenNamespace(namespace: string, evidence: Evidence): boolean {
  return [ALL_NAMESPACES, namespace].every((each) => isDenied(list(GATEWAYS, each), evidence));
}

export function serversAskedFor({ parent }: Binding, gateway: AnyGateway, evidence: Evidence): Server[] {
  return serversOf(gateway, evidence).filter(
    ({ listener, port }) =>
      (parent?.sectionName ?? listener?.name) === listener?.name && (parent?.port ?? port) === port,
  );
}

/** How far a route gets with each server of each Gateway that it names. */
export function attachmentsOf(route: AnyRoute, site: Site, evidence: Evidence): Attachment[] {
  const bindings = bindingsOf(route);
  if (bindings.length === 0) return [{ outcome: "unbound", route }];
  return bindings.flatMap((binding): Attachment[] => {
    const { parent } = binding;
    const gateway = site.gateways.find((each) => isBoundTo(binding, each));
    if (gateway) {
      const servers = serversAskedFor(binding, gateway, evidence);
      if (servers.length === 0) return [{ outcome: "section", route, binding }];
      return servers.map((server) => onServer(route, binding, server, site, evidence));
    }
    // Istio writes no status for a parent that it does not find.
    if (
      !isHiddenNamespace(binding.namespace, evidence) ||
      (isApiRoute(route) && conditionsOf(route, "Accepted", parent).length === 0)
    )
      return [{ outcome: "dangling", route, binding }];
    if (isApiRoute(route) && faultIn(route, "Accepted", parent)) return [{ outcome: "refused", route, binding }];
    return [onServer(route, binding, undefined, site, evidence)];
  });
}
