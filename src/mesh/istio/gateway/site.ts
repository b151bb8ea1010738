import { together } from "../../../evidence/attempt.js";
import { derived, type Evidence } from "../../../evidence/evidence.js";
import { unique } from "../../../support/collections.js";
import { splitHostPort } from "../../../support/ip.js";
import { livePods } from "../../kube/pods.js";
import type { Call } from "../call.js";
import { hostCovers, namespaceOf } from "../declared.js";
import { configures, listeningPort } from "../gateways.js";
import { isGateway } from "../proxy.js";
import type { Entry } from "./entries.js";
import { type AnyRoute, routesFor } from "./routes.js";
import {
  type AnyGateway,
  type Conflict,
  conflictsAmong,
  gatewaysFor,
  isApiGateway,
  type Server,
  serversOf,
  usesTls,
} from "./servers.js";

/** One gateway's declared servers, as they stand to one call. */
export interface Site extends Pick<Call, "namespaces" | "install"> {
  entry: Entry;
  /** Of the gateway's pods, where that is known. */
  namespace?: string;
  /** What routes are matched by: the Host header, or the SNI where the gateway does not read HTTP. */
  host: string;
  /** All that can be read, whichever pods they are for. */
  gateways: AnyGateway[];
  routes: AnyRoute[];
  /** Of the Gateways that configure this gateway. */
  servers: Server[];
  /** Those that listen where the call arrives. */
  onPort: Server[];
  dropped: Map<Server, Conflict>;
  /** The server that ends or reads the call's TLS. */
  handshaker?: Server;
}

export const declaredFor = (
  reach: Pick<Call, "namespaces" | "install">,
  evidence: Evidence,
): [AnyGateway[], AnyRoute[]] =>
  together(
    () => gatewaysFor(reach, evidence),
    () => routesFor(reach, evidence),
  );

/** How closely the best of `patterns` fits: 0 not at all, 1 as "*", and higher the more of the host it spells out. */
export function closeness(patterns: readonly string[], host: string): number {
  const fits = patterns.map((each) => (each === host ? 1000 : hostCovers(each, host) ? each.length : 0));
  return Math.max(0, ...fits);
}

export const serverFit = ({ hosts }: Server, name: string): number =>
  closeness(
    hosts.map(({ host }) => host),
    name,
  );

/** Where a stock gateway's Service forwards to. A server may name either port. */
const USUAL_TARGETS: Record<number, number> = { 80: 8080, 443: 8443 };

/** The labels of pods that may not be read are not known, so any Gateway that is not for a visible gateway may be theirs. */
function mayConfigure(gateway: AnyGateway, { unread }: Entry, evidence: Evidence): boolean {
  if (!unread || isApiGateway(gateway)) return false;
  return !livePods(namespaceOf(gateway), evidence).some((pod) => isGateway(pod) && configures(gateway, pod, evidence));
}

export const siteOf = derived((entry: Entry, evidence): Site => {
  const { call, hop, unread, port, sent } = entry;
  const namespace = hop ? namespaceOf(hop.pod) : unread?.front?.namespace;
  const reach = {
    install: call.install,
    namespaces: unique([...call.namespaces, namespace ?? call.install.namespace]),
  };
  const [gateways, routes] = declaredFor(reach, evidence);
  const servers = gateways
    .filter((gateway) => (hop ? configures(gateway, hop.pod, evidence) : mayConfigure(gateway, entry, evidence)))
    .flatMap((gateway) => serversOf(gateway, evidence));
  const onPort = servers.filter((server) =>
    hop
      ? listeningPort(hop.pod, server.port, evidence) === hop.trace.arrival.port
      : [port, unread?.branch?.leg?.endpoints?.[0]?.port ?? USUAL_TARGETS[port]].includes(server.port),
  );
  const dropped = conflictsAmong(onPort);
  const sni = sent.tls[0]?.sni?.toLowerCase() ?? "";
  const [handshaker] = onPort
    .filter((server) => usesTls(server) && !dropped.has(server) && serverFit(server, sni) > 0)
    .sort((a, b) => serverFit(b, sni) - serverFit(a, sni));
  const isOpaque = sent.tls.length > 0 && handshaker !== undefined && handshaker.reads !== "https";
  const host =
    sent.request && !isOpaque ? splitHostPort(sent.request.authority).host.toLowerCase() : sni || call.target.host;
  return { ...reach, entry, namespace, host, gateways, routes, servers, onPort, dropped, handshaker };
});
