import type { JsonObject } from "../../../evidence/envoy/messages.js";
import { unique } from "../../../support/collections.js";
import { at, Funnel, nameOf, type Site, texts } from "./funnel.js";
import type { Patch } from "./patch.js";
import { valueAt } from "./paths.js";

// The parts of a match, in the order that istiod tests them.

export function narrowClusters(funnel: Funnel, { match: { cluster = {} } }: Patch): void {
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

export function narrowListeners(funnel: Funnel, { applyTo, operation, match: { listener = {} } }: Patch): void {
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

export function narrowRoutes(funnel: Funnel, { applyTo, operation, isOnGateway, match }: Patch): void {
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
