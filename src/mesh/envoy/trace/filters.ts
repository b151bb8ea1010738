import { optional } from "../../../evidence/attempt.js";
import { type JsonObject, type Messages, unpack } from "../../../evidence/envoy/messages.js";
import { JWT_AUTHN, WITHHELD } from "../../../evidence/envoy/tokens.js";
import { isRecord } from "../../../support/collections.js";
import { Unmodelled } from "../../../support/errors.js";
import { authenticate } from "./jwt.js";
import { allHold, unknownStep } from "./logic.js";
import { fractionOf, headerMatches, headerValue, metadataMatches } from "./matchers.js";
import { decide, type Rbac } from "./rbac.js";
import { actionOf, type Tree } from "./tree.js";
import { type Ending, type FilterUse, type Place, type Stream, within } from "./types.js";

// What each filter does to a call. One that is not listed here is a doubt, and never assumed to pass it.

export const HTTP_RBAC = "envoy.extensions.filters.http.rbac.v3.RBAC";
export const NETWORK_RBAC = "envoy.extensions.filters.network.rbac.v3.RBAC";
export const FAULT = "envoy.extensions.filters.http.fault.v3.HTTPFault";

/** They count, label or transform, and neither answer a call nor change where it goes. Istio's own are among them. */
const BYSTANDERS = new RegExp(
  [
    "^envoy.extensions.filters.http.(router|grpc_stats|grpc_web|grpc_http1_bridge|compressor|decompressor|tap|bandwidth_limit|alternate_protocols_cache|stateful_session|set_filter_state).v3.",
    "^envoy.extensions.filters.network.(set_filter_state|mongo_proxy|mysql_proxy|zookeeper_proxy).v3.",
    "^stats.PluginConfig$|^io.istio.http.peer_metadata.Config$|^envoy.tcp.metadataexchange.config.MetadataExchange$",
    "^istio.envoy.config.filter.http.alpn.|^envoy.extensions.network_filters.peer_metadata.",
  ].join("|"),
);
/** Their answer depends on the load, which only counters show. */
const LOAD_LIMITS = /\.(local_ratelimit\.v3\.LocalRateLimit|connection_limit\.v3\.ConnectionLimit)$/;

function rbacConfigOf({ config, override }: FilterUse): Place<Messages[typeof HTTP_RBAC]> {
  return override ? within(override, (override.value.rbac ?? {}) as JsonObject, "rbac") : config;
}

/** The RBAC rules that are enforced on this route. Shadow rules only count. */
export function enforcedRules(use: FilterUse): Place<Rbac> | undefined {
  const place = rbacConfigOf(use);
  if (place.value.matcher) throw unknownStep("rbac matcher", "an RBAC filter decides with a matcher tree");
  return place.value.rules && within(place, place.value.rules, "rules");
}

/** Shadow rules decide nothing, and leave the name of the policy that matched for later filters. */
function noteShadowMatch({ config, override, isHttp }: FilterUse, stream: Stream): void {
  const { shadow_rules: rules, shadow_rules_stat_prefix: prefix = "" }: Messages[typeof HTTP_RBAC] = config.value;
  if (!rules || override) return;
  const { policy } = optional(() => decide(rules, stream)) ?? { policy: WITHHELD };
  const filter = `envoy.filters.${isHttp ? "http" : "network"}.rbac`;
  stream.metadata[filter] = {
    ...stream.metadata[filter],
    ...(policy && { [`${prefix}shadow_effective_policy_id`]: policy }),
  };
}

/** A call that the tree has no action for is denied. */
function authorizeByTree(tree: Place<Tree>, isHttp: boolean, stream: Stream): Ending | undefined {
  const found = actionOf(tree, stream);
  const { name, action } = unpack(found?.value.typed_config, "envoy.config.rbac.v3.Action") ?? {};
  if (found && action !== "DENY") return undefined;
  const detail = found ? `DENY action ${name} matches` : "no branch of the matcher tree allows it";
  return { why: "denied", status: isHttp ? 403 : undefined, detail, place: found ?? tree };
}

function authorize(use: FilterUse, stream: Stream): Ending | undefined {
  noteShadowMatch(use, stream);
  const config = rbacConfigOf(use);
  if (config.value.matcher) return authorizeByTree(within(config, config.value.matcher, "matcher"), use.isHttp, stream);
  const rules = enforcedRules(use);
  const decision = rules && decide(rules.value, stream);
  if (!rules || !decision || decision.allowed) return undefined;
  const { policy } = decision;
  return {
    why: "denied",
    status: use.isHttp ? 403 : undefined,
    detail: policy === undefined ? "no ALLOW policy matches" : `DENY policy ${policy} matches`,
    place: policy === undefined ? rules : within(rules, rules.value.policies?.[policy], "policies", policy),
  };
}

/** The fault that this call is subject to. */
export function faultOf({ config, override }: FilterUse, stream: Stream): Place<Messages[typeof FAULT]> | undefined {
  const place: Place<Messages[typeof FAULT]> = override ?? config;
  const { abort, delay, headers, upstream_cluster, downstream_nodes } = place.value;
  if ((!abort && !delay) || !allHold(headers, (header) => headerMatches(header, stream))) return undefined;
  if (upstream_cluster || downstream_nodes || abort?.header_abort)
    throw unknownStep("filter fault", "a fault depends on the cluster, the caller's node or a header");
  return place;
}

/** Only a fault that takes every call ends the trace. */
function injectFault(use: FilterUse, stream: Stream): Ending | undefined {
  const fault = faultOf(use, stream);
  const abort = fault?.value.abort;
  if (!fault || !abort || fractionOf(abort.percentage) < 1) return undefined;
  return {
    why: "fault",
    status: abort.http_status ?? 200,
    grpcStatus: abort.grpc_status,
    flag: "FI",
    detail: "the fault filter aborts every such call",
    place: within(fault, abort, "abort"),
  };
}

/** Istio calls an external authorizer only where the shadow rules of the RBAC filter before it have matched. */
function isSwitchedOff({ type, config }: FilterUse, stream: Stream): boolean {
  const { filter_enabled_metadata: condition }: Messages["envoy.extensions.filters.http.ext_authz.v3.ExtAuthz"] =
    config.value;
  return type.endsWith(".ExtAuthz") && condition !== undefined && !metadataMatches(condition, stream);
}

/** A body's size is known only from its content-length. */
function buffer({ config, override }: FilterUse, stream: Stream): Ending | undefined {
  const limit = override ? within(override, override.value.buffer, "buffer") : config;
  const most = isRecord(limit.value) ? Number(limit.value.max_request_bytes) : Number.NaN;
  if (!(Number(headerValue("content-length", stream)) > most)) return undefined;
  const detail = `the body is over the buffer filter's limit of ${most} bytes`;
  return { why: "bad-request", status: 413, detail, place: within(limit, most, "max_request_bytes") };
}

function effectOf(use: FilterUse, stream: Stream): Ending | undefined {
  const { type, name } = use;
  if (type === HTTP_RBAC || type === NETWORK_RBAC) return authorize(use, stream);
  if (type === JWT_AUTHN) return authenticate(use, stream);
  if (isSwitchedOff(use, stream)) return undefined;
  if (type === FAULT) return injectFault(use, stream);
  if (type === "envoy.extensions.filters.http.buffer.v3.Buffer") return buffer(use, stream);
  if (BYSTANDERS.test(type) || LOAD_LIMITS.test(type)) return undefined;
  const isPreflight = stream.request?.method === "OPTIONS" && headerValue("origin", stream) !== undefined;
  if (type.endsWith(".cors.v3.Cors") && !isPreflight) return undefined;
  const kind = type.slice(type.lastIndexOf(".") + 1) || "of no type";
  throw unknownStep(
    `filter ${name}`,
    `filter ${name} (${kind}) may answer the call or change it, and meshdx cannot run it`,
  );
}

/** A filter that cannot be evaluated is noted on the stream, and the trace goes on as if it had passed the call. */
export function runFilter(use: FilterUse, stream: Stream): Ending | undefined {
  try {
    return effectOf(use, stream);
  } catch (thrown) {
    if (!(thrown instanceof Unmodelled)) throw thrown;
    stream.doubts.push(thrown);
    return undefined;
  }
}
