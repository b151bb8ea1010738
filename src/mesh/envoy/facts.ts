import { optional } from "../../evidence/attempt.js";
import { durationMs, type Messages } from "../../evidence/envoy/messages.js";
import { formatDuration } from "../../support/duration.js";
import { listOf, percent, plural } from "../../support/text.js";
import { FAULT, faultOf } from "./trace/filters.js";
import { fractionOf, withoutQuery } from "./trace/matchers.js";
import { type Place, type Trace, within } from "./trace/types.js";

// What a route does to a call besides choosing where it goes.

const DEFAULT_TIMEOUT_MS = 15_000;

export interface Timeout {
  ms: number;
  /** The field that sets it, or that would. */
  place: Place;
  isDefault: boolean;
}

/** How long Envoy waits for the whole answer before it gives 504. Undefined where it waits for ever. */
export function timeoutOf({ route }: Trace): Timeout | undefined {
  const action = route?.value.route;
  if (!route || !action) return undefined;
  const ms = action.timeout === undefined ? DEFAULT_TIMEOUT_MS : durationMs(action.timeout);
  const place = within(route, action.timeout, "route", "timeout");
  return ms > 0 ? { ms, place, isDefault: action.timeout === undefined } : undefined;
}

function timeoutFact(trace: Trace): string {
  const timeout = timeoutOf(trace);
  if (!timeout) return "There is no timeout.";
  return `The timeout is ${formatDuration(timeout.ms)}${timeout.isDefault ? ", Envoy's default" : ""}.`;
}

/** A route's policy replaces its virtual host's whole. */
const retryPolicyOf = ({ route, host }: Trace) => route?.value.route?.retry_policy ?? host?.value.retry_policy;

/** How often the call may be tried again. */
export function retriesOf(trace: Trace): number {
  const { retry_on = "", num_retries = 1 } = retryPolicyOf(trace) ?? {};
  return retry_on.trim() === "" ? 0 : num_retries;
}

function retryFact(trace: Trace): string {
  const policy = retryPolicyOf(trace);
  const { retry_on = "", num_retries = 1, per_try_timeout = "0s", retriable_status_codes: codes } = policy ?? {};
  const conditions = retry_on.split(",").flatMap((written) => {
    const condition = written.trim();
    return condition === "retriable-status-codes" ? (codes ?? []).map(String) : condition || [];
  });
  const perTry = durationMs(per_try_timeout);
  const limit = perTry > 0 ? ` Each try may take ${formatDuration(perTry)}.` : "";
  if (conditions.length === 0 || num_retries === 0) return `It is not retried.${limit}`;
  return `It is retried up to ${plural(num_retries, "time")}, on ${listOf(conditions, 8)}.${limit}`;
}

function rewriteFacts({ arrival: { request: sent }, forwarded: { request }, route }: Trace): string[] {
  if (!sent || !request) return [];
  const path = withoutQuery(request.path);
  return [
    ...(path === withoutQuery(sent.path) ? [] : [`The path is rewritten to ${path}.`]),
    ...(request.authority === sent.authority ? [] : [`The host is rewritten to ${request.authority}.`]),
    ...(route?.value.route?.auto_host_rewrite ? ["The host is rewritten to the endpoint's name, if it has one."] : []),
  ];
}

/** Only the most specific level that has mirrors counts. */
function mirrorFacts({ route, host, table }: Trace): string[] {
  const mirrors = [route?.value.route, host?.value, table?.value].find((level) => level?.request_mirror_policies);
  return (mirrors?.request_mirror_policies ?? []).flatMap(({ cluster, cluster_header, runtime_fraction }) => {
    const share = runtime_fraction ? fractionOf(runtime_fraction.default_value) : 1;
    const target = cluster ? `cluster ${cluster}` : `the cluster that header ${cluster_header} names`;
    return share > 0 ? [`${percent(share)} of such calls are copied to ${target}.`] : [];
  });
}

/** The faults that are injected into this call, or into a share of its like. */
export function faultsOf({ filters, stream }: Trace): Place<Messages[typeof FAULT]>[] {
  return filters.flatMap((use) => (use.type === FAULT && optional(() => faultOf(use, stream))) || []);
}

function faultFacts(trace: Trace): string[] {
  return faultsOf(trace).flatMap(({ value: { delay, abort } }) => {
    const [delayed, aborted] = [fractionOf(delay?.percentage), fractionOf(abort?.percentage)];
    const wait = delay?.fixed_delay ? formatDuration(durationMs(delay.fixed_delay)) : "the time that a header names";
    const status = abort?.http_status ?? `gRPC status ${abort?.grpc_status}`;
    return [
      ...(delayed > 0 ? [`An injected fault delays ${percent(delayed)} of such calls by ${wait}.`] : []),
      ...(aborted > 0 ? [`An injected fault aborts ${percent(aborted)} of such calls with ${status}.`] : []),
    ];
  });
}

/** Sentences on the timeout, retries, rewrites, mirrors and injected faults that apply. */
export function factsOf(trace: Trace): string[] {
  const isRouted = trace.isHttp && trace.legs.length > 0;
  const routing = isRouted ? [timeoutFact(trace), retryFact(trace), ...rewriteFacts(trace), ...mirrorFacts(trace)] : [];
  return [...routing, ...faultFacts(trace)];
}
