import { readdirSync, readFileSync } from "node:fs";
import { CORE_SCHEMA, load, Type } from "js-yaml";
import { messageNames } from "../../../src/evidence/envoy/api.js";
import { selfSigned } from "../../support/local-cluster-tls.js";

// corpus/README.md describes the files. `npm test` holds lint to them, and `npm run test:peers` holds them to Envoy.

const FOLDER = new URL("corpus/", import.meta.url);
const ADS = { ads: {} };
const NAMES = messageNames().sort((a, b) => a.length - b.length);

function typed(tag, fields) {
  const suffix = tag.replace(/^!\+?/, "");
  const name = NAMES.find((each) => `.${each.replace(/\.v3\w*/, "")}`.endsWith(`.${suffix}`)) ?? suffix;
  const any = { "@type": `type.googleapis.com/${name}`, ...fields };
  return tag.startsWith("!+") ? { name: suffix, typed_config: any } : any;
}

const loopback = (port_value) => ({ socket_address: { address: "127.0.0.1", port_value } });
const endpointAt = (address) => ({ endpoint: { address: { socket_address: { address, port_value: 1 } } } });
const PEMS = { ...selfSigned("corpus"), "other-key": selfSigned("other").key };
const pem = (name) => ({ inline_string: PEMS[name] });

const schema = CORE_SCHEMA.extend([
  new Type("!at", { kind: "scalar", construct: endpointAt }),
  new Type("!pem", { kind: "scalar", construct: pem }),
  new Type("!long", { kind: "scalar", construct: (count) => "x".repeat(Number(count)) }),
  new Type("!", { kind: "mapping", multi: true, construct: (fields, tag) => typed(tag, fields) }),
]);

const over = (base, changes) =>
  Object.fromEntries(Object.entries({ ...base, ...changes }).filter(([, value]) => value !== null));

function tableOf(parts) {
  const action = over({ cluster: "backend" }, parts.action);
  const route = over({ match: over({ prefix: "/" }, parts.match), route: action }, parts.route);
  if (parts.perFilter) route.typed_per_filter_config = { filter: parts.perFilter };
  const host = over({ name: "all", domains: ["*"], routes: [route] }, parts.host);
  return over({ name: "routes", virtual_hosts: [host] }, parts.table);
}

function listenerOf(parts, routes) {
  const http_filters = [...(parts.http ? [parts.http] : []), typed("!+http.router.Router")];
  const access_log = parts.log && [typed("!+StdoutAccessLog", { log_format: parts.log })];
  const manager = over({ stat_prefix: "in", ...routes, http_filters, access_log: access_log ?? null }, parts.manager);
  const transport_socket = parts.serverTls ? typed("!+DownstreamTlsContext", parts.serverTls) : null;
  const filters = parts.network ?? [typed("!+HttpConnectionManager", manager)];
  const chain = over({ filters, transport_socket }, parts.chain);
  const filter_chains = parts.matches?.map((match) => ({ ...chain, filter_chain_match: match })) ?? [chain];
  return over({ name: "in", address: loopback(0), filter_chains }, parts.listener);
}

function assignmentOf(parts) {
  const locality = over({ lb_endpoints: [endpointAt("127.0.0.1")] }, parts.locality);
  return over({ cluster_name: "web", endpoints: [locality] }, parts.assignment);
}

function clusterOf(parts) {
  const check = { timeout: "1s", interval: "60s", unhealthy_threshold: 1, healthy_threshold: 1 };
  const base = {
    name: "web",
    load_assignment: assignmentOf(parts),
    transport_socket: parts.clientTls ? typed("!+UpstreamTlsContext", parts.clientTls) : null,
    health_checks: parts.check ? [over(check, parts.check)] : null,
    typed_extension_protocol_options: parts.protocol
      ? {
          "envoy.extensions.upstreams.http.v3.HttpProtocolOptions": typed("!http.HttpProtocolOptions", parts.protocol),
        }
      : null,
  };
  return over(base, parts.cluster);
}

/** What a case changes decides what is pushed. The first of these that it has a part of is taken. */
const PARTS = {
  bootstrap: ["bootstrap"],
  lds: ["listeners", "listener", "chain", "matches", "network", "manager", "http", "log", "serverTls"],
  rds: ["table", "host", "route", "action", "match", "perFilter"],
  cds: ["clusters", "cluster", "clientTls", "check", "protocol"],
  eds: ["assignment", "locality"],
  sds: ["secret"],
};

function resourcesOf(type, parts) {
  const inline = { route_config: tableOf(parts) };
  if (type === "lds") return (parts.listeners ?? [{}]).map((each) => over(listenerOf(parts, inline), each));
  if (type === "cds") return (parts.clusters ?? [{}]).map((each) => over(clusterOf(parts), each));
  if (type === "sds") return [{ name: "secret", ...parts.secret }];
  return type === "bootstrap" ? [parts.bootstrap] : [type === "rds" ? tableOf(parts) : assignmentOf(parts)];
}

/** The static cluster that every case may name. */
export const BACKEND = clusterOf({
  cluster: { name: "backend" },
  protocol: { explicit_http_config: { http2_protocol_options: {} } },
});

/** For each type that Envoy has to ask for, a resource that makes it ask. */
export const ASKERS = {
  rds: ["lds", listenerOf({}, { rds: { route_config_name: "routes", config_source: ADS } })],
  eds: ["cds", { name: "web", type: "EDS", eds_cluster_config: { eds_config: ADS } }],
  sds: [
    "lds",
    listenerOf(
      {
        serverTls: {
          common_tls_context: { tls_certificate_sds_secret_configs: [{ name: "secret", sds_config: ADS }] },
        },
      },
      { route_config: {} },
    ),
  ],
};

/** The same config as part of a bootstrap. */
export function asBootstrap({ type, resources }) {
  const [first] = resources;
  if (type === "bootstrap") return first;
  const statics = {
    lds: { listeners: resources },
    rds: { listeners: [listenerOf({}, { route_config: first })] },
    cds: { clusters: [BACKEND, ...resources] },
    eds: { clusters: [BACKEND, { name: "web", load_assignment: first }] },
    sds: { secrets: resources },
  }[type];
  const ads_config = { api_type: "GRPC", grpc_services: [{ envoy_grpc: { cluster_name: "backend" } }] };
  return {
    node: { id: "a", cluster: "a" },
    dynamic_resources: { ads_config },
    static_resources: { clusters: [BACKEND], ...statics },
  };
}

export const CASES = readdirSync(FOLDER)
  .filter((file) => file.endsWith(".yaml"))
  .flatMap((file) => Object.entries(load(readFileSync(new URL(file, FOLDER), "utf8"), { schema })))
  .flatMap(([rule, groups]) =>
    Object.entries(groups).flatMap(([group, cases]) =>
      Object.entries(cases).map(([label, parts]) => {
        const type = Object.keys(PARTS).find((each) => PARTS[each].some((part) => part in parts));
        return { name: `${rule}: ${label}`, rule: `envoy/${rule}`, group, type, resources: resourcesOf(type, parts) };
      }),
    ),
  );
