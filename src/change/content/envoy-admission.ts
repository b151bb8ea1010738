import { type Any, contentOf, type HeaderMatcher, type StringMatcher, unpack } from "../../evidence/envoy/messages.js";
import { matchLabel } from "../../inspect/xds/get-labels.js";
import { HTTP_RBAC, NETWORK_RBAC } from "../../mesh/envoy/trace/filters.js";
import type { Cidr } from "../../mesh/envoy/trace/matchers.js";
import type { Permission, Principal, Rbac } from "../../mesh/envoy/trace/rbac.js";
import { unique } from "../../support/collections.js";
import { listOf } from "../../support/text.js";

// Who an Envoy's filters admit, in sentences.

function textLabel({ exact, prefix, suffix, contains, safe_regex }: StringMatcher = { prefix: "" }): string {
  if (safe_regex) return `~${safe_regex.regex}`;
  return exact ?? (prefix === undefined ? (suffix === undefined ? `*${contains}*` : `*${suffix}`) : `${prefix}*`);
}

const headerLabel = (header: HeaderMatcher): string => matchLabel({ match: { headers: [header] } });
const rangeLabel = ({ address_prefix, prefix_len = 0 }: Cidr): string => `${address_prefix}/${prefix_len}`;

function joined(parts: readonly string[], word: "and" | "or"): string {
  return parts.length === 1 ? parts.join("") : `(${parts.join(` ${word} `)})`;
}

function permissionLabel(rule: Permission): string {
  const { and_rules, or_rules, not_rule, header, url_path, destination_port, requested_server_name: sni } = rule;
  if (rule.any) return "anything";
  if (and_rules) return joined((and_rules.rules ?? []).map(permissionLabel), "and");
  if (or_rules) return joined((or_rules.rules ?? []).map(permissionLabel), "or");
  if (not_rule) return `not ${permissionLabel(not_rule)}`;
  if (header) return headerLabel(header);
  if (url_path) return `path ${textLabel(url_path.path)}`;
  if (rule.destination_ip) return `address ${rangeLabel(rule.destination_ip)}`;
  if (sni) return `SNI ${textLabel(sni)}`;
  return destination_port ? `port ${destination_port}` : JSON.stringify(rule);
}

function principalLabel(rule: Principal): string {
  const { and_ids, or_ids, not_id, authenticated, filter_state, header, metadata } = rule;
  const range = rule.direct_remote_ip ?? rule.remote_ip ?? rule.source_ip;
  if (rule.any) return "anyone";
  if (and_ids) return joined((and_ids.ids ?? []).map(principalLabel), "and");
  if (or_ids) return joined((or_ids.ids ?? []).map(principalLabel), "or");
  if (not_id) return `not ${principalLabel(not_id)}`;
  if (authenticated) return authenticated.principal_name ? textLabel(authenticated.principal_name) : "any identity";
  if (filter_state?.key === "io.istio.peer_principal") return textLabel(filter_state.string_match);
  if (header) return headerLabel(header);
  if (metadata?.value?.string_match)
    return `${metadata.path?.map(({ key }) => key).join(".")}=${textLabel(metadata.value.string_match)}`;
  return range ? rangeLabel(range) : JSON.stringify(rule);
}

function rbacSentences({ action = "ALLOW", policies = {} }: Rbac): string[] {
  if (action === "LOG") return [];
  const rules = Object.values(policies).map(({ principals = [], permissions = [], condition }) => {
    const [who, what] = [joined(principals.map(principalLabel), "or"), joined(permissions.map(permissionLabel), "or")];
    // This is how istiod writes a policy that has no rules.
    return who === "not anyone" ? "" : `${who} for ${what}${condition ? ", on a condition" : ""}`;
  });
  const listed = unique(rules).filter(Boolean).sort().join("; ");
  if (action === "DENY") return listed ? [`It denies ${listed}.`] : [];
  return [listed ? `It admits only ${listed}.` : "It admits no one."];
}

export function admissionSentences(config: Any | undefined): string[] {
  const rbac =
    unpack(config, HTTP_RBAC) ??
    unpack(config, NETWORK_RBAC) ??
    unpack(config, "envoy.extensions.filters.http.rbac.v3.RBACPerRoute")?.rbac;
  if (rbac?.matcher) return ["A matcher decides who is admitted."];
  if (rbac?.rules) return rbacSentences(rbac.rules);
  const jwt = unpack(config, "envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication");
  const issuers = Object.values(jwt?.providers ?? {}).map(({ issuer = "any issuer" }) => issuer);
  if (jwt) return [`It checks tokens from ${listOf(unique(issuers).sort(), Infinity) || "no issuer"}.`];
  return contentOf(config).type.endsWith(".ExtAuthz") ? ["An external service authorizes it."] : [];
}
