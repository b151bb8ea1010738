import type { FieldPath, JsonObject } from "../../../evidence/envoy/messages.js";
import type { Resource, XdsType } from "../../../evidence/envoy/resources.js";
import { isRecord, unique } from "../../../support/collections.js";
import { type Place, within } from "../../envoy/trace/types.js";
import type { Patch } from "./patch.js";
import { valueAt } from "./paths.js";

// Where a patch's `match` leads in a proxy's config. istiod narrows it level by level, and so does this.

export type Site = Place<JsonObject>;

/** The first part of a match that nothing meets. */
export interface Miss {
  /** Under `match`. */
  field: string;
  wanted: string;
  /** What had met the parts before it, with the names that each has for this part. */
  candidates: { site: Site; names: string[] }[];
}

export interface Reach {
  /** The messages of the patch's kind that it matches: what it changes or removes, or inserts beside. */
  matched: Site[];
  /** The lists that it would insert into. Empty for a kind that is a whole resource. */
  lists: Place<JsonObject[]>[];
  miss?: Miss;
}

const texts = (value: unknown): string[] => (value === undefined ? [] : [value].flat().map(String));
const at =
  (...path: FieldPath) =>
  ({ value }: Site): string[] =>
    texts(valueAt(value, path));
const nameOf = at("name");

function itemsOf({ value, ...list }: Place<JsonObject[]>): Site[] {
  return value.map((item, index) => within(list, item, index));
}

class Funnel implements Reach {
  lists: Place<JsonObject[]>[] = [];
  miss?: Miss;

  constructor(public matched: Site[]) {}

  keep(field: string, written: string | number | undefined, namesOf: (site: Site) => string[]): void {
    if (!written) return;
    const wanted = String(written);
    const candidates = this.matched.map((site) => ({ site, names: namesOf(site) }));
    this.matched = candidates.flatMap(({ site, names }) => (names.includes(wanted) ? [site] : []));
    if (this.matched.length === 0 && candidates.length > 0) this.miss ??= { field, wanted, candidates };
  }

  enter(...path: FieldPath): void {
    this.lists = this.matched.map((site) => within(site, (valueAt(site.value, path) ?? []) as JsonObject[], ...path));
    this.matched = this.lists.flatMap(itemsOf);
  }

  /** The messages at a field that is no list. */
  children(...path: FieldPath): Site[] {
    return this.matched.flatMap((site) => {
      const value = valueAt(site.value, path);
      return isRecord(value) ? [within(site, value as JsonObject, ...path)] : [];
    });
  }

  enterChains(): void {
    const defaults = this.children("default_filter_chain");
    this.enter("filter_chains");
    this.matched.push(...defaults);
  }
}

export function contextOf(resource: Resource, { isOnGateway }: Patch): string {
  if (isOnGateway) return "GATEWAY";
  const isInbound =
    resource.type === "lds" ? resource.body.traffic_direction === "INBOUND" : /^inbound/i.test(resource.name);
  return isInbound ? "SIDECAR_INBOUND" : "SIDECAR_OUTBOUND";
}

function clusters(funnel: Funnel, { match: { cluster = {} } }: Patch): void {
  const part = (index: number) => (site: Site) => texts(site.resource.name.split("|")[index] || undefined);
  // An inbound cluster's name has no host, and istiod matches it by the Services that lead to it.
  const hosts = (site: Site): string[] => {
    const services = valueAt(site.value, ["metadata", "filter_metadata", "istio", "services"]);
    const named = part(3)(site);
    return named.length > 0 || !Array.isArray(services) ? named : services.flatMap((each) => texts(each?.host));
  };
  funnel.keep("cluster.name", cluster.name, nameOf);
  if (cluster.name) return;
  funnel.keep("cluster.service", cluster.service, hosts);
  funnel.keep("cluster.portNumber", cluster.portNumber, part(1));
  funnel.keep("cluster.subset", cluster.subset, part(2));
}

const isCatchAll = ({ resource }: Site): boolean => /^virtual(In|Out)bound$/.test(resource.name);
const MANAGER = "envoy.filters.network.http_connection_manager";

function listeners(funnel: Funnel, { applyTo, operation, match: { listener = {} } }: Patch): void {
  const { portNumber, filterChain: chain = {} } = listener;
  const ownPort = ({ resource }: Site): string[] =>
    texts(valueAt(resource.body, ["address", "socket_address", "port_value"]));
  const matchOf = (field: string) => at("filter_chain_match", field);
  funnel.keep("listener.name", listener.name, nameOf);
  if (applyTo === "LISTENER" || applyTo === "LISTENER_FILTER" || (applyTo === "FILTER_CHAIN" && operation === "ADD")) {
    const isAnyPort = (site: Site): boolean => applyTo !== "LISTENER" && isCatchAll(site);
    funnel.keep("listener.portNumber", portNumber, (site) => (isAnyPort(site) ? texts(portNumber) : ownPort(site)));
    if (applyTo === "FILTER_CHAIN") funnel.enterChains();
    if (applyTo !== "LISTENER_FILTER") return;
    funnel.enter("listener_filters");
    funnel.keep("listener.listenerFilter", listener.listenerFilter, nameOf);
    return;
  }
  funnel.enterChains();
  funnel.keep("listener.portNumber", portNumber, (site) =>
    isCatchAll(site) ? matchOf("destination_port")(site) : ownPort(site),
  );
  const field = "listener.filterChain";
  funnel.keep(`${field}.name`, chain.name, nameOf);
  funnel.keep(`${field}.sni`, chain.sni, matchOf("server_names"));
  funnel.keep(`${field}.transportProtocol`, chain.transportProtocol, matchOf("transport_protocol"));
  for (const protocol of chain.applicationProtocols?.split(",") ?? [])
    funnel.keep(`${field}.applicationProtocols`, protocol, matchOf("application_protocols"));
  funnel.keep(`${field}.destinationPort`, chain.destinationPort, matchOf("destination_port"));
  if (applyTo === "FILTER_CHAIN") return;
  funnel.enter("filters");
  funnel.keep(`${field}.filter.name`, chain.filter?.name, nameOf);
  if (applyTo === "NETWORK_FILTER") return;
  funnel.matched = funnel.matched.filter(({ value }) => value.name === MANAGER);
  funnel.enter("typed_config", "http_filters");
  funnel.keep(`${field}.filter.subFilter.name`, chain.filter?.subFilter?.name, nameOf);
}

/** A sidecar's inbound tables stand in its listener. */
function inlineTables(listener: Site): Site[] {
  const funnel = new Funnel([listener]);
  funnel.enterChains();
  funnel.enter("filters");
  return funnel.children("typed_config", "route_config");
}

/** A gateway's table is named by the port that it listens on, and matched by the port in its virtual hosts' names. */
function tablePorts({ value }: Site, isOnGateway: boolean): string[] {
  if (!isOnGateway) return texts(/^(?:inbound\|)?(\d+)(?:\||$)/.exec(String(value.name))?.[1]);
  const hosts = (value.virtual_hosts ?? []) as JsonObject[];
  return unique(hosts.flatMap(({ name }) => texts(/:(\d+)$/.exec(String(name))?.[1])));
}

const ACTIONS = { route: "ROUTE", redirect: "REDIRECT", direct_response: "DIRECT_RESPONSE" };

function routes(funnel: Funnel, { applyTo, operation, isOnGateway, match }: Patch): void {
  const { vhost = {}, ...table } = match.routeConfiguration ?? {};
  const field = "routeConfiguration";
  funnel.matched = funnel.matched.flatMap((site) => (site.resource.type === "lds" ? inlineTables(site) : [site]));
  funnel.keep(`${field}.name`, table.name, nameOf);
  funnel.keep(`${field}.portNumber`, table.portNumber, (site) => tablePorts(site, isOnGateway));
  if (isOnGateway) {
    // Only a table for HTTPS has these, in its name: https.PORT.PORT-NAME.GATEWAY.NAMESPACE.
    const parts = ({ value }: Site): string[] => /^https\.\d+\.(.+)\.(.+)\.(.+)$/.exec(String(value.name)) ?? [];
    funnel.keep(`${field}.portName`, table.portName, (site) => texts(parts(site)[1]));
    funnel.keep(`${field}.gateway`, table.gateway, (site) =>
      texts(parts(site).slice(2).reverse().join("/") || undefined),
    );
  }
  if (applyTo === "ROUTE_CONFIGURATION") return;
  funnel.enter("virtual_hosts");
  if (applyTo === "VIRTUAL_HOST" && operation === "ADD") return;
  funnel.keep(`${field}.vhost.name`, vhost.name, nameOf);
  funnel.keep(`${field}.vhost.domainName`, vhost.domainName, at("domains"));
  if (applyTo === "VIRTUAL_HOST") return;
  const { name, action = "ANY" } = vhost.route ?? {};
  funnel.enter("routes");
  funnel.keep(`${field}.vhost.route.name`, name, nameOf);
  funnel.keep(`${field}.vhost.route.action`, action === "ANY" ? undefined : action, ({ value }) =>
    Object.entries(ACTIONS).flatMap(([key, word]) => (key in value ? [word] : [])),
  );
}

const KINDS: [RegExp, XdsType, (funnel: Funnel, patch: Patch) => void][] = [
  [/^CLUSTER$/, "cds", clusters],
  [/^(LISTENER|FILTER_CHAIN|\w+_FILTER)$/, "lds", listeners],
  [/^(ROUTE_CONFIGURATION|VIRTUAL_HOST|HTTP_ROUTE)$/, "rds", routes],
  [/^EXTENSION_CONFIG$/, "ecds", () => {}],
];

const kindOf = ({ applyTo }: Patch) => KINDS.find(([pattern]) => pattern.test(applyTo));

export const isInContext = ({ match: { context = "ANY" } }: Patch, other: string): boolean =>
  context === "ANY" || context === other;

/** The types of resource that a patch can change. */
export function typesOf(patch: Patch): XdsType[] {
  const [, type] = kindOf(patch) ?? [];
  if (!type) return [];
  const contexts = patch.isOnGateway ? ["GATEWAY"] : ["SIDECAR_OUTBOUND", "SIDECAR_INBOUND"];
  const reached = contexts.filter((context) => type === "ecds" || isInContext(patch, context));
  return unique(reached.map((context) => (type === "rds" && context === "SIDECAR_INBOUND" ? "lds" : type)));
}

/** A patch that adds a whole resource, whatever the rest of its match says. */
export const addsResource = ({ applyTo, operation }: Patch): boolean =>
  operation === "ADD" && ["CLUSTER", "LISTENER", "EXTENSION_CONFIG"].includes(applyTo);

export function reachOf(patch: Patch, resources: readonly Resource[]): Reach {
  const [, own, narrow] = kindOf(patch) ?? [];
  const types = typesOf(patch);
  const isReached = (resource: Resource): boolean => {
    if (resource.isStatic || !types.includes(resource.type)) return false;
    if (addsResource(patch)) return resource.name === (patch.value.name ?? "");
    const context = contextOf(resource, patch);
    return isInContext(patch, context) && (resource.type === own || context === "SIDECAR_INBOUND");
  };
  const funnel = new Funnel(
    resources.filter(isReached).map((resource) => ({ resource, path: [], value: resource.body as JsonObject })),
  );
  if (!addsResource(patch)) narrow?.(funnel, patch);
  return funnel;
}
