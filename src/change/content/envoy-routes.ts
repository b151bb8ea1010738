import {
  type Any,
  contentOf,
  durationMs,
  type Route,
  type RouteTable,
  unpack,
  type VirtualHost,
} from "../../evidence/envoy/messages.js";
import { actionLabel, matchLabel } from "../../inspect/xds/get-labels.js";
import { FAULT } from "../../mesh/envoy/trace/filters.js";
import { fractionOf } from "../../mesh/envoy/trace/matchers.js";
import { sum } from "../../support/collections.js";
import { formatDuration } from "../../support/duration.js";
import { listOf, percent, plural } from "../../support/text.js";
import { admissionSentences } from "./envoy-admission.js";
import type { Fact } from "./holder.js";

// What a route table does to calls, in sentences.

type Action = NonNullable<Route["route"]>;

const spoken = (duration: string): string => formatDuration(durationMs(duration));

export const shortHost = (host: string): string => host.replace(/\.svc\.cluster\.local\b/, "");

/** "web.shop:80 subset v1" for one of istiod's names. */
export function clusterLabel(name: string): string {
  const [, port, subset, host] = /^outbound\|(\d+)\|([^|]*)\|(.+)$/.exec(name) ?? [];
  return host ? `${shortHost(host)}:${port}${subset ? ` subset ${subset}` : ""}` : `cluster ${name}`;
}

export function splitSentence(legs: readonly { label: string; weight: number }[]): string {
  const total = sum(legs.map(({ weight }) => weight));
  const shares = legs.map(({ label, weight }) =>
    legs.length === 1 && weight > 0 ? `to ${label}` : `${percent(weight / (total || 1))} to ${label}`,
  );
  return `It goes ${listOf(shares, Infinity) || "nowhere"}.`;
}

export function targetSentence(
  cluster: string | undefined,
  weighted: readonly { name?: string; weight?: number }[] = [],
): string {
  const legs = cluster ? [{ name: cluster, weight: 1 }] : weighted;
  return splitSentence(legs.map(({ name = "", weight = 0 }) => ({ label: clusterLabel(name), weight })));
}

function retrySentence(policy: Action["retry_policy"] = {}): string {
  const { retry_on = "", num_retries = 1, per_try_timeout = "0s", retriable_status_codes: codes = [] } = policy;
  const conditions = retry_on
    .split(",")
    .map((condition) => condition.trim())
    .flatMap((condition) => (condition === "retriable-status-codes" ? codes.map(String) : condition || []));
  const limit = durationMs(per_try_timeout) > 0 ? `, with ${spoken(per_try_timeout)} for each try` : "";
  if (conditions.length === 0 || num_retries === 0) return `It is not retried${limit}.`;
  return `It is retried up to ${plural(num_retries, "time")}, on ${listOf(conditions, Infinity)}${limit}.`;
}

function forwardSentences(route: Route, action: Action, host: VirtualHost): string[] {
  const { cluster, weighted_clusters, timeout = "15s", prefix_rewrite, regex_rewrite, host_rewrite_literal } = action;
  const other = actionLabel(route);
  const path = prefix_rewrite ?? regex_rewrite?.substitution;
  return [
    other ? `Its backend is ${other}.` : targetSentence(cluster, weighted_clusters?.clusters),
    durationMs(timeout) > 0 ? `The timeout is ${spoken(timeout)}.` : "There is no timeout.",
    retrySentence(action.retry_policy ?? host.retry_policy),
    ...(path === undefined ? [] : [`The path is rewritten to ${path}.`]),
    ...(host_rewrite_literal ? [`The host is rewritten to ${host_rewrite_literal}.`] : []),
    ...(action.request_mirror_policies ?? host.request_mirror_policies ?? []).map(
      ({ cluster: copy = "", runtime_fraction: share }) =>
        `${percent(share ? fractionOf(share.default_value) : 1)} is copied to ${clusterLabel(copy)}.`,
    ),
  ];
}

const REDIRECTS: Record<string, number> = {
  FOUND: 302,
  SEE_OTHER: 303,
  TEMPORARY_REDIRECT: 307,
  PERMANENT_REDIRECT: 308,
};

function actionSentences(route: Route, host: VirtualHost): string[] {
  const { route: action, redirect, direct_response: direct } = route;
  if (action) return forwardSentences(route, action, host);
  if (!redirect) return [direct ? `The proxy answers ${direct.status}.` : "An extension handles it."];
  const scheme = redirect.https_redirect ? "https" : redirect.scheme_redirect;
  const target = [
    scheme && `${scheme}://`,
    redirect.host_redirect,
    redirect.port_redirect && `:${redirect.port_redirect}`,
    redirect.path_redirect ?? redirect.prefix_rewrite,
  ];
  const status = REDIRECTS[String(redirect.response_code)] ?? 301;
  return [`It is redirected with ${status} to ${target.filter(Boolean).join("") || "another URL"}.`];
}

/** What one filter's settings do, whether they stand on a listener or a route. */
export function filterSentences(config: Any | undefined): string[] {
  const { delay, abort } = unpack(config, FAULT) ?? {};
  const [delayed, aborted] = [fractionOf(delay?.percentage), fractionOf(abort?.percentage)];
  const wait = delay?.fixed_delay ? spoken(delay.fixed_delay) : "the time that a header names";
  const status = abort?.header_abort ? "the status that a header names" : abort?.http_status;
  const { type, message } = contentOf(config);
  const bucket = type.endsWith(".LocalRateLimit")
    ? (message.token_bucket as { tokens_per_fill?: number; fill_interval?: string } | undefined)
    : undefined;
  return [
    ...(delayed > 0 ? [`An injected fault delays ${percent(delayed)} by ${wait}.`] : []),
    ...(aborted > 0
      ? [`An injected fault aborts ${percent(aborted)} with ${status ?? `gRPC status ${abort?.grpc_status}`}.`]
      : []),
    ...(bucket
      ? [`A rate limit is set at ${bucket.tokens_per_fill ?? 1} in ${spoken(bucket.fill_interval ?? "0s")}.`]
      : []),
    ...admissionSentences(config),
  ];
}

const routeClass = (route: Route): string => matchLabel(route).replace(/^\/?\*/, "any path") || "any path";

/** `classOf` names the calls that one virtual host takes. */
export function routeFacts(table: RouteTable, classOf: (host: VirtualHost) => string): Fact[] {
  return (table.virtual_hosts ?? []).flatMap((host): Fact[] => {
    const { routes = [], require_tls } = host;
    if (routes.length === 0 && !require_tls) return [[classOf(host), ["It has no list of routes."]]];
    const secured: Fact[] = require_tls ? [[classOf(host), ["Plaintext is redirected to HTTPS."]]] : [];
    const facts = routes.map((route, index): Fact => {
      const earlier = routes[index - 1];
      const filters = { ...host.typed_per_filter_config, ...route.typed_per_filter_config };
      return [
        `${classOf(host)}, ${routeClass(route)}`,
        [
          ...actionSentences(route, host),
          ...Object.values(filters).flatMap(filterSentences),
          ...(earlier ? [`This route is tried after the one for ${routeClass(earlier)}.`] : []),
        ],
      ];
    });
    return [...secured, ...facts];
  });
}

/** istiod names a virtual host by its host and port, and gives it a dozen spellings of that. */
export function hostLabel({ name = "", domains = [] }: VirtualHost): string {
  if (/^[^\s|]+:\d+$/.test(name)) return shortHost(name);
  return domains.includes("*") ? "any host" : listOf(domains);
}
