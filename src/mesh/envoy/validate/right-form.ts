import { type MessageType, messageType } from "../../../evidence/envoy/api.js";
import { MERGE_KEY } from "../../../evidence/envoy/normalize.js";
import { nearest } from "../../../support/nearest.js";

const TYPED_CONFIG = 'Write typed_config, with an "@type" beside the settings.';
const TLS = "Write transport_socket: {name: envoy.transport_sockets.tls, typed_config: …} with the type";
const ROUTES =
  "A route table goes in a connection manager's route_config, or is served over RDS and named in its rds field.";

/** Fields that tutorials still show, by the message's short name. Most were removed with the v2 API. */
const RIGHT_FORMS: Record<string, string> = {
  "HttpConnectionManager.route_config_name": "Write rds: {route_config_name: NAME, config_source: {ads: {}}}.",
  "HttpConnectionManager.idle_timeout": "Write common_http_protocol_options: {idle_timeout: …}.",
  "Bootstrap.route_configs": ROUTES,
  "Bootstrap.routes": ROUTES,
  "Bootstrap.runtime": "Write layered_runtime: {layers: […]}.",
  "StaticResources.route_configs": ROUTES,
  "StaticResources.routes": ROUTES,
  "DynamicResources.rds_config": "RDS is set on each connection manager, as rds: {route_config_name, config_source}.",
  "DynamicResources.eds_config": "EDS is set on each cluster, as eds_cluster_config: {eds_config: …}.",
  "Cluster.hosts":
    "Write load_assignment: {cluster_name: NAME, endpoints: [{lb_endpoints: [{endpoint: {address: …}}]}]}.",
  "Cluster.tls_context": `${TLS} UpstreamTlsContext.`,
  "Cluster.extension_protocol_options": "Write typed_extension_protocol_options.",
  "FilterChain.tls_context": `${TLS} DownstreamTlsContext.`,
  "RouteMatch.regex": "Write safe_regex: {regex: …}.",
  "StringMatcher.regex": "Write safe_regex: {regex: …}.",
  "HeaderMatcher.regex_match": "Write string_match: {safe_regex: {regex: …}}.",
  "HeaderMatcher.value": "Write string_match: {exact: …}.",
  "QueryParameterMatcher.value": "Write string_match: {exact: …}.",
  "RouteAction.request_mirror_policy": "Write request_mirror_policies, which is a list.",
  "RouteAction.host_rewrite": "Write host_rewrite_literal.",
  "RouteAction.use_websocket": "Write upgrade_configs: [{upgrade_type: websocket}].",
  "CorsPolicy.allow_origin": "Write allow_origin_string_match: [{exact: …}].",
  "CertificateValidationContext.verify_subject_alt_name": "Write match_typed_subject_alt_names.",
  "SocketAddress.port": "Write port_value.",
};

function holderOf(name: string, type: MessageType): string | undefined {
  return type.fields.find((field) => !field.deprecated && messageType(field.type)?.byName.has(name))?.name;
}

/** What was probably meant by a field that `type` lacks. `parent` is the message around it. */
export function rightFormOf(name: string, type: MessageType, parent?: MessageType): string | undefined {
  const known = RIGHT_FORMS[`${type.name.split(".").at(-1)}.${name}`];
  if (known) return known;
  if (name === MERGE_KEY)
    return "Envoy does not read YAML's merge keys: write the fields out, or alias the whole mapping.";
  if (name === "config" && type.byName.has("typed_config")) return TYPED_CONFIG;
  if (name === "per_filter_config") return 'Write typed_per_filter_config, with an "@type" in each entry.';
  if (parent?.byName.has(name)) return `${name} belongs one level further out: check its indentation.`;
  const names = type.fields.map((field) => field.name);
  const closest = name.length < 100 ? nearest(name, names) : undefined;
  if (closest) return `The closest field is ${closest}.`;
  const holder = holderOf(name, type);
  return holder && `${name} belongs inside ${holder}.`;
}
