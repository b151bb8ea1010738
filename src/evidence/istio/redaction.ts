import type { JsonObject, MessageName } from "../envoy/messages.js";
import { normalize } from "../envoy/normalize.js";
import { redact } from "../envoy/redact.js";
import { isCredentialName, type Redactor } from "../redactor.js";
import { redactUrls } from "../url-redaction.js";
import type {
  AuthorizationPolicy,
  EnvoyFilter,
  Extension,
  HeaderEdits,
  RequestAuthentication,
  StringMatch,
  VirtualService,
} from "./objects.js";
import { wildcardMatches } from "./wildcard.js";

// Where Istio's objects hold what could be a secret. Each function edits a spec in place.

/** The Envoy message that each kind of patch holds. */
export const PATCHED: Readonly<Record<string, MessageName>> = {
  LISTENER: "envoy.config.listener.v3.Listener",
  LISTENER_FILTER: "envoy.config.listener.v3.ListenerFilter",
  FILTER_CHAIN: "envoy.config.listener.v3.FilterChain",
  NETWORK_FILTER: "envoy.config.listener.v3.Filter",
  HTTP_FILTER: "envoy.extensions.filters.network.http_connection_manager.v3.HttpFilter",
  ROUTE_CONFIGURATION: "envoy.config.route.v3.RouteConfiguration",
  VIRTUAL_HOST: "envoy.config.route.v3.VirtualHost",
  HTTP_ROUTE: "envoy.config.route.v3.Route",
  CLUSTER: "envoy.config.cluster.v3.Cluster",
  EXTENSION_CONFIG: "envoy.config.core.v3.TypedExtensionConfig",
  BOOTSTRAP: "envoy.config.bootstrap.v3.Bootstrap",
};

function digestValues(values: Record<string, string> | undefined, redactor: Redactor): void {
  for (const [key, value] of Object.entries(values ?? {})) if (values) values[key] = redactor.digest(value);
}

function redactEdits({ request, response }: HeaderEdits = {}, redactor: Redactor): void {
  for (const values of [request?.set, request?.add, response?.set, response?.add])
    for (const [key, value] of Object.entries(values ?? {}))
      if (values) values[key] = redact("envoy.config.core.v3.HeaderValue", { value }, redactor).value;
}

function redactMatches(matches: Record<string, StringMatch> = {}, redactor: Redactor): void {
  for (const [name, match] of Object.entries(matches))
    if (isCredentialName(name) && !name.startsWith("@")) digestValues(match as Record<string, string>, redactor);
}

export function redactVirtualService({ spec }: VirtualService, redactor: Redactor): void {
  for (const rule of spec.http ?? []) {
    for (const { headers } of [rule, ...(rule.route ?? [])]) redactEdits(headers, redactor);
    digestValues(rule.directResponse?.body, redactor);
    for (const target of [rule.redirect, rule.rewrite]) if (target?.uri) target.uri = redactUrls(target.uri, redactor);
    const byRegex = rule.rewrite?.uriRegexRewrite;
    if (byRegex?.rewrite) byRegex.rewrite = redactUrls(byRegex.rewrite, redactor);
    for (const { headers, withoutHeaders, queryParams } of rule.match ?? [])
      for (const matches of [headers, withoutHeaders, queryParams]) redactMatches(matches, redactor);
  }
}

export function redactEnvoyFilter({ spec }: EnvoyFilter, redactor: Redactor): void {
  for (const { applyTo = "", patch, match } of spec.configPatches ?? []) {
    const type = Object.hasOwn(PATCHED, applyTo) ? PATCHED[applyTo] : undefined;
    if (patch?.value) patch.value = type && (redact(type, normalize(type, patch.value), redactor) as JsonObject);
    // These are compared with the proxy's node, whose metadata comes from its environment.
    if (match?.proxy?.metadata)
      match.proxy.metadata = redact("envoy.config.core.v3.Node", { metadata: match.proxy.metadata }, redactor).metadata;
  }
}

export function redactAuthorizationPolicy({ spec }: AuthorizationPolicy, redactor: Redactor): void {
  for (const condition of (spec.rules ?? []).flatMap(({ when }) => when ?? [])) {
    const header = /^request\.headers\[(.*)\]$/.exec(condition.key ?? "")?.[1] ?? "";
    if (!isCredentialName(header)) continue;
    // A wildcard cannot run on a digest, so a value that the user's request matches becomes the digest of what it sends.
    const hide = (value: string): string =>
      value === "*"
        ? value
        : redactor.digest(redactor.sentValues(header).find((sent) => wildcardMatches(value, sent)) ?? value);
    for (const side of ["values", "notValues"] as const) condition[side] &&= condition[side].map(hide);
  }
}

export function redactRequestAuthentication({ spec }: RequestAuthentication, redactor: Redactor): void {
  for (const rule of spec.jwtRules ?? []) {
    rule.jwks &&= redactor.digest(rule.jwks);
    rule.jwksUri &&= rule.jwksUri.replace(/(?<=\/\/)[^/]*@|\?.*/g, "");
  }
}

/** A plugin's settings and a tracer's tags are free-form, so only where it applies is kept, and that a log has a filter. */
export function reduceExtension(extension: Extension, redactor: Redactor): void {
  const { selector, targetRef, targetRefs, accessLogging } = extension.spec;
  const filters = accessLogging?.map(({ filter }) =>
    filter?.expression ? { filter: { expression: redactor.digest(filter.expression) } } : {},
  );
  extension.spec = { selector, targetRef, targetRefs, accessLogging: filters };
}
