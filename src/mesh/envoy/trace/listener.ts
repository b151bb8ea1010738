import { contentOf, type Listener, type Messages } from "../../../evidence/envoy/messages.js";
import type { Resource } from "../../../evidence/envoy/resources.js";
import { groupBy, onceFor } from "../../../support/collections.js";
import { canonicalIp, isIP, isIPv6 } from "../../../support/ip.js";
import type { Config } from "../config.js";
import { unknownStep } from "./logic.js";
import type { Arrival } from "./types.js";

const ANY_ADDRESS = ["0.0.0.0", "::"];
/** They change nothing that a filter chain is chosen by. */
const INERT_FILTERS = /\.listener\.(original_dst|original_src|local_ratelimit)\./;

export function addressesOf({
  address,
  additional_addresses = [],
}: Listener): { ip: string; port: number; isDualStack: boolean }[] {
  return [address, ...additional_addresses.map((each) => each.address)].flatMap((each) => {
    const { address: ip = "", port_value = 0, protocol, ipv4_compat = false } = each?.socket_address ?? {};
    return isIP(ip) && protocol !== "UDP" ? [{ ip: canonicalIp(ip), port: port_value, isDualStack: ipv4_compat }] : [];
  });
}

const byPort = onceFor((config: Config) =>
  groupBy(
    config.all("lds").flatMap((listener) => addressesOf(listener.body).map((at) => ({ listener, ...at }))),
    ({ port }) => String(port),
  ),
);

/** The listener on that very address, or else on the wildcard address of its family. */
export function listenerAt({ ip, port }: Pick<Arrival, "ip" | "port">, config: Config): Resource<"lds"> | undefined {
  const onPort = byPort(config).get(String(port)) ?? [];
  const wildcards = onPort.filter((each) => ANY_ADDRESS.includes(each.ip));
  if (ip === undefined) return (wildcards[0] ?? (onPort.length === 1 ? onPort[0] : undefined))?.listener;
  const exact = onPort.find((each) => each.ip === ip);
  return (
    exact ??
    wildcards.find((each) => isIPv6(each.ip) === isIPv6(ip)) ??
    wildcards.find(({ isDualStack }) => isDualStack)
  )?.listener;
}

/** A listener with use_original_dst hands a redirected connection to the one for the address that was dialled. */
export function handedTo(first: Resource<"lds">, arrival: Arrival, config: Config): Resource<"lds"> {
  if (!first.body.use_original_dst) return first;
  // An unknown address is no listener's own.
  return listenerAt({ ...arrival, ip: arrival.ip ?? "0.0.0.0" }, config) ?? first;
}

function holds(
  predicate: Messages["envoy.config.listener.v3.ListenerFilterChainMatchPredicate"],
  port: number,
): boolean {
  const { or_match, and_match, not_match, any_match, destination_port_range: range } = predicate;
  if (or_match) return or_match.rules?.some((rule) => holds(rule, port)) ?? false;
  if (and_match) return and_match.rules?.every((rule) => holds(rule, port)) ?? true;
  if (not_match) return !holds(not_match, port);
  return range ? (range.start ?? 0) <= port && port < (range.end ?? 0) : any_match === true;
}

/** What the listener filters learn of a connection. Without an inspector, TLS looks like any other bytes. */
export interface Inspection {
  transport: "tls" | "raw_buffer";
  sni: string;
  protocols: string[];
}

export function inspect({ listener_filters = [] }: Listener, { port, tls: [hello], request }: Arrival): Inspection {
  const seen: Inspection = { transport: "raw_buffer", sni: "", protocols: [] };
  for (const { name, typed_config, filter_disabled } of listener_filters) {
    if (filter_disabled && holds(filter_disabled, port)) continue;
    const { type } = contentOf(typed_config);
    if (type.endsWith(".TlsInspector")) {
      if (hello) Object.assign(seen, { transport: "tls", sni: hello.sni?.toLowerCase() ?? "", protocols: hello.alpn });
    } else if (type.endsWith(".HttpInspector")) {
      if (!hello && request) seen.protocols = [request.http2 ? "h2c" : "http/1.1"];
    } else if (!INERT_FILTERS.test(type)) {
      throw unknownStep(`filter ${name}`, `listener filter ${name} may refuse the connection or change its addresses`);
    }
  }
  return seen;
}
