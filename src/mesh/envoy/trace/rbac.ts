import type { Messages } from "../../../evidence/envoy/messages.js";
import { stringMatches } from "../../../evidence/envoy/string-match.js";
import { compareText } from "../../../support/collections.js";
import { allHold, anyHolds, unknownStep } from "./logic.js";
import { headerMatches, inCidr, metadataMatches, withoutQuery } from "./matchers.js";
import { type NameType, namesOfType } from "./names.js";
import type { Stream } from "./types.js";
import { templateMatches } from "./uri-template.js";

export type Rbac = Messages["envoy.config.rbac.v3.RBAC"];
export type Policy = Messages["envoy.config.rbac.v3.Policy"];
export type Permission = Messages["envoy.config.rbac.v3.Permission"];
export type Principal = Messages["envoy.config.rbac.v3.Principal"];

/** Where Istio's proxies keep the peer's identity. */
const PEER_PRINCIPAL = "io.istio.peer_principal";

/** The tests that permissions and principals have in common. */
function sharedMatches(rule: Permission | Principal, stream: Stream): boolean {
  const { header, url_path, metadata, sourced_metadata: sourced } = rule;
  if (rule.any) return true;
  if (header) return headerMatches(header, stream);
  if (url_path)
    return stream.request !== undefined && stringMatches(url_path.path ?? {}, withoutQuery(stream.request.path));
  if (metadata) return metadataMatches(metadata, stream);
  if (sourced?.metadata_matcher && sourced.metadata_source === undefined)
    return metadataMatches(sourced.metadata_matcher, stream);
  const [kind] = Object.keys(rule);
  throw unknownStep(`rbac ${kind}`, `an RBAC rule tests ${kind}, which is not modelled`);
}

export function permissionMatches(rule: Permission, stream: Stream): boolean {
  const { and_rules, or_rules, not_rule, destination_port_range: range } = rule;
  if (and_rules) return allHold(and_rules.rules, (each) => permissionMatches(each, stream));
  if (or_rules) return anyHolds(or_rules.rules, (each) => permissionMatches(each, stream));
  if (not_rule) return !permissionMatches(not_rule, stream);
  if (rule.destination_ip) return inCidr(rule.destination_ip, stream.ip, "destination");
  if (rule.destination_port !== undefined) return rule.destination_port === stream.port;
  if (range) return (range.start ?? 0) <= stream.port && stream.port < (range.end ?? 0);
  if (rule.uri_template)
    return stream.request !== undefined && templateMatches(rule.uri_template, withoutQuery(stream.request.path));
  if (rule.requested_server_name) return stringMatches(rule.requested_server_name, stream.sni);
  return sharedMatches(rule, stream);
}

export function principalMatches(rule: Principal, stream: Stream): boolean {
  const { and_ids, or_ids, not_id, authenticated, filter_state: state } = rule;
  if (and_ids) return allHold(and_ids.ids, (each) => principalMatches(each, stream));
  if (or_ids) return anyHolds(or_ids.ids, (each) => principalMatches(each, stream));
  if (not_id) return !principalMatches(not_id, stream);
  if (authenticated) {
    const { principal_name: wanted } = authenticated;
    const named = (type: NameType): string[] => namesOfType(type, stream.tls?.principals);
    // After the names Envoy tries the subject, which is empty where there is no certificate.
    const names = [...named("URI"), ...named("DNS"), named("subject")[0] ?? ""];
    return stream.tls !== undefined && (!wanted || anyHolds(names, (name) => stringMatches(wanted, name)));
  }
  if (state?.key === PEER_PRINCIPAL)
    return anyHolds(stream.tls?.principals.slice(0, 1), (name) => stringMatches(state.string_match ?? {}, name));
  const direct = rule.direct_remote_ip ?? rule.source_ip;
  if (direct) return inCidr(direct, stream.sourceIp, "source");
  if (rule.remote_ip) return inCidr(rule.remote_ip, stream.remoteIp, "source");
  return sharedMatches(rule, stream);
}

export function policyMatches(policy: Policy, stream: Stream): boolean {
  const parts = [
    () => anyHolds(policy.permissions, (rule) => permissionMatches(rule, stream)),
    () => anyHolds(policy.principals, (rule) => principalMatches(rule, stream)),
    () => {
      if (policy.condition || policy.checked_condition)
        throw unknownStep("rbac condition", "an RBAC policy has a CEL condition");
      return true;
    },
  ];
  return allHold(parts, (part) => part());
}

export interface Decision {
  allowed: boolean;
  /** The first policy, by name, that is known to match. */
  policy?: string;
}

export function decide({ action = "ALLOW", policies = {} }: Rbac, stream: Stream): Decision {
  if (action === "LOG") return { allowed: true };
  let policy: string | undefined;
  const byName = Object.entries(policies).sort(([a], [b]) => compareText(a, b));
  const matched = anyHolds(byName, ([name, each]) => {
    policy = name;
    return policyMatches(each, stream);
  });
  return { allowed: matched === (action === "ALLOW"), policy: matched ? policy : undefined };
}
