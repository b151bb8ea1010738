import { CONNECTION_MANAGER, type FilterChain, type Messages, TCP_PROXY } from "../../../evidence/envoy/messages.js";
import type { Resource } from "../../../evidence/envoy/resources.js";
import { sum } from "../../../support/collections.js";
import { Unmodelled } from "../../../support/errors.js";
import { chooseChain } from "./chain.js";
import { runFilter } from "./filters.js";
import { filterUse, traceHttp } from "./http.js";
import { handedTo, inspect, listenerAt } from "./listener.js";
import { unknownStep } from "./logic.js";
import { handshake } from "./tls.js";
import { type Arrival, type Ending, type Leg, type Place, type Trace, within } from "./types.js";
import { legTo, type Upstream } from "./upstream.js";

function tcpLegs(proxy: Place<Messages[typeof TCP_PROXY]>, upstream: Upstream): Leg[] {
  const { cluster, weighted_clusters, tunneling_config } = proxy.value;
  if (tunneling_config) throw unknownStep("tunnel", "the TCP proxy tunnels the connection over HTTP");
  if (cluster !== undefined) return [legTo(within(proxy, cluster, "cluster"), 1, {}, upstream)];
  const clusters = weighted_clusters?.clusters ?? [];
  const total = sum(clusters.map(({ weight = 0 }) => weight));
  return clusters.map(({ name = "", weight = 0 }, index) =>
    legTo(within(proxy, name, "weighted_clusters", "clusters", index, "name"), weight / total, {}, upstream),
  );
}

function runChain(trace: Trace, chain: Place<FilterChain>, upstream: Upstream): Ending | undefined {
  const filters = chain.value.filters ?? [];
  for (const [index, filter] of filters.entries()) {
    const place = within(chain, filter, "filters", index);
    const use = filterUse(place, false, upstream.config);
    if (!use) return { why: "filter-missing", detail: `the config of filter ${filter.name} has not arrived`, place };
    if (use.type === CONNECTION_MANAGER) return traceHttp(trace, use.config, upstream);
    trace.filters.push(use);
    if (use.type === TCP_PROXY) {
      trace.legs = tcpLegs(use.config, upstream);
      return undefined;
    }
    const ending = runFilter(use, trace.stream);
    if (ending) return ending;
  }
  if (filters.length === 0) return { why: "no-chain", detail: "the filter chain has no filters", place: chain };
  throw (
    trace.stream.doubts.at(-1) ?? unknownStep("filter chain", "the filter chain ends in no proxy that meshdx knows")
  );
}

function follow(trace: Trace, upstream: Upstream, redirectedTo: Resource<"lds"> | undefined): Ending | undefined {
  const { arrival, stream } = trace;
  const { config } = upstream;
  const listener = redirectedTo ? handedTo(redirectedTo, arrival, config) : listenerAt(arrival, config);
  if (!listener && !config.isComplete("lds"))
    throw unknownStep(
      `listener ${arrival.port}`,
      `no listener in this config is on port ${arrival.port}, and others may come from elsewhere`,
    );
  if (!listener) return { why: "no-listener", detail: `no listener is on port ${arrival.port}` };
  trace.listener = listener;
  const seen = inspect(listener.body, arrival);
  trace.chain = chooseChain(listener, arrival, seen);
  if (!trace.chain) {
    const detail = `no filter chain of listener ${listener.name} takes ${seen.transport === "tls" ? "this TLS handshake" : "this connection"}`;
    return {
      why: "no-chain",
      flag: "NR",
      detail,
      place: { value: listener.body, resource: listener, path: ["filter_chains"] },
    };
  }
  const { tls, protocol, ending } = handshake(
    within(trace.chain, trace.chain.value.transport_socket, "transport_socket"),
    arrival.tls[0],
    config,
  );
  if (ending) return ending;
  Object.assign(stream, { tls, sni: seen.sni });
  // A client speaks the version that was agreed.
  const isAgreed = protocol === "h2" || protocol === "http/1.1";
  const request = isAgreed && arrival.request ? { ...arrival.request, http2: protocol === "h2" } : arrival.request;
  trace.forwarded = { tls: arrival.tls.slice(tls ? 1 : 0), request };
  return runChain(trace, trace.chain, upstream);
}

/** Follows one call through one Envoy. `redirectedTo` is the listener that iptables sends it to, whatever was dialled. */
export function traceCall(arrival: Arrival, upstream: Upstream, redirectedTo?: Resource<"lds">): Trace {
  const { ip, port, sourceIp, tls, request } = arrival;
  const stream = { ip, port, sourceIp, remoteIp: sourceIp, sni: "", metadata: {}, doubts: [] };
  const trace: Trace = { arrival, stream, isHttp: false, filters: [], legs: [], forwarded: { tls, request } };
  try {
    trace.ending = follow(trace, upstream, redirectedTo);
  } catch (thrown) {
    if (!(thrown instanceof Unmodelled)) throw thrown;
    trace.unknown = thrown;
  }
  return trace;
}
