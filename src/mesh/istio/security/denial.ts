import { optional } from "../../../evidence/attempt.js";
import { derived, type Evidence } from "../../../evidence/evidence.js";
import type { AuthorizationPolicy } from "../../../evidence/istio/objects.js";
import { AUTHORIZATION_POLICIES } from "../../../evidence/istio/resources.js";
import { enforcedRules, HTTP_RBAC, NETWORK_RBAC } from "../../envoy/trace/filters.js";
import { decide, permissionMatches, type Rbac } from "../../envoy/trace/rbac.js";
import type { Stream } from "../../envoy/trace/types.js";
import { type ObjectRef, refOf } from "../../kube/refs.js";
import { namespaceOf } from "../declared.js";
import type { Hop } from "../hops.js";
import { patchBehind } from "../patches/behind.js";
import { principalOf } from "../proxy.js";
import { type Attached, attachedTo } from "./attachment.js";
import { actionOf, admits, type Fit, fitsOf, isDryRun, missesOf } from "./fit.js";

/** An RBAC policy that istiod made from one rule of an AuthorizationPolicy. */
export interface HeldRule {
  /** As the proxy's access log has it. */
  name: string;
  ref: ObjectRef & { namespace: string; field: string };
  /** The policy has no rules, and this stands in for them. */
  matchesNothing: boolean;
}

/** Why an RBAC filter turns a call away, once it is checked against what is declared. */
export type Denial =
  | { by: "patch"; ref: ObjectRef }
  /** `fit` is absent where the policy may not be read. */
  | { by: "deny" | "provider"; held: HeldRule; fit?: Fit }
  | { by: "no-allow"; policies: Attached<AuthorizationPolicy>; allows: AuthorizationPolicy[]; hidden: HeldRule[] }
  /** The caller would get in if it had its identity. */
  | { by: "no-identity"; principal: string; held?: HeldRule }
  /** Nothing that is declared now accounts for it. */
  | { by: "leftover" };

const RULE_NAME = /ns\[(.+?)\]-policy\[(.+)\]-rule\[(\d+)\]/;

function heldRule(name: string, { policies = {} }: Rbac): HeldRule | undefined {
  const [, namespace, policy, index] = RULE_NAME.exec(name) ?? [];
  if (!namespace || !policy) return undefined;
  const matchesNothing = policies[name]?.permissions?.[0]?.not_rule?.any === true;
  const field = matchesNothing ? "spec.rules" : `spec.rules[${index}]`;
  return {
    name,
    matchesNothing,
    ref: { kind: "AuthorizationPolicy", group: "security.istio.io", namespace, name: policy, field },
  };
}

/** The enforced rules of each RBAC filter that the call has reached. */
function rulesOn({ trace }: Hop): Rbac[] {
  const filters = trace.filters.filter(({ type }) => type === HTTP_RBAC || type === NETWORK_RBAC);
  return filters.map((use) => optional(() => enforcedRules(use)?.value) ?? {});
}

function withoutIdentity(hop: Hop, rules: Rbac, matched: HeldRule | undefined): Denial | undefined {
  const { stream } = hop.trace;
  const sender = hop.link?.branch.senders[0];
  if (hop.role !== "inbound" || !sender || stream.tls?.principals.length) return undefined;
  const principal = principalOf(sender);
  const decision = optional(() => decide(rules, asPeer(stream, principal)));
  if (!decision?.allowed) return undefined;
  return { by: "no-identity", principal, held: matched ?? heldRule(decision.policy ?? "", rules) };
}

const asPeer = (stream: Stream, principal: string): Stream => ({
  ...stream,
  tls: { alpn: [], principals: [principal] },
});

function byDenyRule(held: HeldRule, { applied, hidden }: Attached<AuthorizationPolicy>, stream: Stream): Denial {
  const by = held.name.includes("bad-CUSTOM-action") ? "provider" : "deny";
  if (hidden.includes(held.ref.namespace)) return { by, held };
  const policy = applied.find(
    (each) => each.metadata.name === held.ref.name && namespaceOf(each) === held.ref.namespace,
  );
  const isInForce = policy && !isDryRun(policy) && actionOf(policy) === (by === "deny" ? "DENY" : "CUSTOM");
  const matching = isInForce ? fitsOf(policy, stream).filter((fit) => missesOf(fit).length === 0) : [];
  const fit = matching.find(({ field }) => field === held.ref.field) ?? matching[0];
  return fit
    ? {
        by,
        held: { ...held, ref: { ...held.ref, ...refOf(fit.policy), namespace: held.ref.namespace, field: fit.field } },
        fit,
      }
    : { by: "leftover" };
}

function byNoAllow(held: HeldRule[], policies: Attached<AuthorizationPolicy>, stream: Stream): Denial {
  const allows = policies.applied.filter((policy) => actionOf(policy) === "ALLOW" && !isDryRun(policy));
  const hidden = held.filter(({ ref }) => policies.hidden.includes(ref.namespace));
  const isLetIn = allows.length + hidden.length === 0 || allows.some((policy) => fitsOf(policy, stream).some(admits));
  return isLetIn ? { by: "leftover" } : { by: "no-allow", policies, allows, hidden };
}

/** For a hop whose ending is "denied". */
export const denialAt = derived((hop: Hop, evidence: Evidence): Denial => {
  const { stream, ending } = hop.trace;
  const rules = rulesOn(hop).at(-1) ?? {};
  const matched = heldRule(decide(rules, stream).policy ?? "", rules);
  const held = Object.keys(rules.policies ?? {}).flatMap((name) => heldRule(name, rules) ?? []);
  const isIstios = rules.action === "DENY" ? matched !== undefined : held.length > 0;
  const patch = !isIstios && ending?.place && patchBehind(hop, ending.place, evidence);
  if (patch) return { by: "patch", ref: patch };
  // On a TCP port istiod may have dropped every ALLOW rule, and leaves the filter empty.
  if (!isIstios && (rules.policies || stream.request)) return { by: "leftover" };
  const policies = attachedTo(AUTHORIZATION_POLICIES, hop.pod, hop.call, evidence);
  const denial = matched ? byDenyRule(matched, policies, stream) : byNoAllow(held, policies, stream);
  return (denial.by !== "leftover" && withoutIdentity(hop, rules, matched)) || denial;
});

/** Whether some rule that covers this request also asks who sends it. */
export function asksWhoCalls(hop: Hop): boolean {
  const policies = rulesOn(hop).flatMap(({ action, policies = {} }) =>
    action === "LOG" ? [] : Object.values(policies),
  );
  return policies.some(
    ({ permissions = [], principals }) =>
      /"(authenticated|filter_state|\w+_ip)":/.test(JSON.stringify(principals)) &&
      permissions.some((each) => optional(() => permissionMatches(each, hop.trace.stream)) !== false),
  );
}
