import { parseCall } from "../../src/commands/call-target.js";
import { hostStates } from "../../src/evidence/envoy/admin.js";
import { readDump } from "../../src/evidence/envoy/dump.js";
import { Redactor } from "../../src/evidence/redactor.js";
import { seenAs, sentBy } from "../../src/mesh/envoy/call.js";
import { configOf } from "../../src/mesh/envoy/config.js";
import { traceCall } from "../../src/mesh/envoy/trace/trace.js";
import { usableEndpoints } from "../../src/mesh/envoy/trace/upstream.js";
import { GRPC_CODES } from "../../src/support/grpc-codes.js";

// Compares a trace with what a real Envoy did with the same call.

/** Redaction depends on the call's credentials, so the dump is read anew for each call: just its listener's part. */
function partFor(port, { configs }) {
  const name = `l${Math.floor((port % 1000) / 2)}`;
  return {
    configs: configs.slice(1).map((section) => ({
      ...section,
      dynamic_listeners: section.dynamic_listeners?.filter((each) => each.name === name),
      dynamic_route_configs: section.dynamic_route_configs?.filter((each) =>
        each.route_config.name.startsWith(`${name}-`),
      ),
      static_route_configs: undefined,
    })),
  };
}

function traceOf(call, { dump, clusters }) {
  const redactor = new Redactor();
  const lines = [["host", call.authority], ...call.headers].map((pair) => pair.join(": "));
  const { request } = sentBy(parseCall(`http://peer${call.path}`, call.method, lines, redactor));
  // A URL cannot hold a dot segment, and a client can send one.
  if (/\/\.\.?($|[/?])/.test(call.path)) request.path = request.path.replace(/^[^?]*/, call.path.replace(/\?.*/, ""));
  const hosts = hostStates({ address: "" });
  const states = hosts.decode(hosts.keep(clusters, redactor));
  const config = configOf(readDump(partFor(call.port, dump), redactor));
  const { ip, port, sourceIp, tls, http2 } = call;
  const arrival = { ip, port, sourceIp, tls: tls ? [tls] : [], request: { ...request, http2 } };
  return traceCall(arrival, { config, hostsOf: (name) => states.get(name) });
}

/** Each way in which the trace says that the call may end. */
function predictions(trace) {
  const where = { chain: trace.chain?.value.name, route: trace.route?.value.name };
  const ended = ({ why, flag, status }) => ({ ...where, why, flag, status });
  if (trace.ending) return [ended(trace.ending)];
  return trace.legs.flatMap((leg) => {
    const cluster = leg.cluster && leg.name;
    if (leg.ending) return [{ ...ended(leg.ending), cluster }];
    const { path, authority } = trace.forwarded.request;
    const sent = trace.isHttp && {
      status: 200,
      path: path.replace(/token=?[^&]*/g, "token"),
      host: leg.authority ?? authority,
    };
    const why = trace.isHttp ? "forwarded" : "proxied";
    return usableEndpoints(leg).map(({ host, port }) => ({
      ...where,
      why,
      cluster,
      endpoint: `${host}:${port}`,
      ...sent,
    }));
  });
}

/** A pattern for the reason that Envoy logs. */
const REASONS = {
  denied: /rbac_access_denied/,
  fault: /fault_filter_abort/,
  redirect: /direct_response|path_normalization_failed/,
  "direct-response": /direct_response/,
  "bad-request": /path_normalization_failed|unexpected_underscore/,
  handshake: /TLS_error:/,
  forwarded: /via_upstream/,
};

function fits(predicted, { answer, connection, request }) {
  const { why, status } = predicted;
  const log = request ?? connection;
  const reason = `${log.details} ${connection.closed} ${connection.tlsFailure}`;
  const isCodecError = why === "not-http" || (predicted.flag === "DPE" && status === undefined);
  if (isCodecError)
    return predicted.chain === connection.chain && !answer?.["x-path"] && !request?.route && !connection.closed;
  // A TCP proxy dials its upstream at once, before the handshake or RBAC has refused the caller.
  if (status === undefined && /denied|handshake/.test(why) && !request)
    return predicted.chain === connection.chain && !answer && (/UH|NC/.test(log.flags) || REASONS[why].test(reason));
  const grpcCode = GRPC_CODES[answer?.["grpc-status"]];
  const same = (field, seen) => (predicted[field] ?? null) === (seen ?? null);
  return (
    same("chain", connection.chain) &&
    (why === "bad-request" || log.details === "path_normalization_failed" || same("route", log.route || null)) &&
    // A TCP proxy's upstream may hang up on bytes that are not HTTP.
    (why === "proxied" ? !/UH|NC|NR/.test(log.flags) : (predicted.flag ?? "-") === log.flags) &&
    (why === "proxied" || (grpcCode ? seenAs(predicted).includes(grpcCode) : same("status", answer?.[":status"]))) &&
    (!("cluster" in predicted) || same("cluster", log.cluster)) &&
    same("endpoint", log.endpoint) &&
    (why === "proxied" ||
      (same("path", answer?.["x-path"]?.replace(/token=?[^&]*/g, "token")) && same("host", answer?.["x-host"]))) &&
    (REASONS[why]?.test(reason) ?? true)
  );
}

/** How one recorded call ended by the trace, or how the two disagree. */
export function judge({ call, seen }, world): { why: string; disagreement?: object } {
  const trace = traceOf(call, world);
  const doubt = trace.unknown ?? trace.stream.doubts[0] ?? trace.legs.find((leg) => leg.unknown)?.unknown;
  if (doubt) return { why: `unknown: ${doubt.what.replace(/ c\d$/, "")}` };
  const predicted = predictions(trace);
  const match = predicted.find((each) => fits(each, seen));
  const policy = /DENY \w+ (\S+)/.exec(trace.ending?.detail)?.[1];
  if (
    match &&
    (!policy || /UH|NC/.test(seen.connection.flags) || JSON.stringify(seen).includes(`matched_policy[${policy}]`))
  )
    return { why: match.why };
  return { why: "disagreement", disagreement: { call, seen, predicted, detail: trace.ending?.detail } };
}

export const ENDINGS =
  "no-chain handshake not-http bad-request no-host no-route redirect direct-response denied fault no-cluster no-endpoints forwarded proxied".split(
    " ",
  );

export function tally(results) {
  const counts: Record<string, number> = {};
  for (const { why } of results) counts[why] = (counts[why] ?? 0) + 1;
  return { counts, unknown: results.filter(({ why }) => why.startsWith("unknown")).length };
}
