import type { Evidence } from "../../../evidence/evidence.js";
import type { AuthorizationPolicy } from "../../../evidence/istio/objects.js";
import { groupBy, onceFor } from "../../../support/collections.js";
import { hasProxy, isAmbient } from "../proxy.js";
import { type Policy, targetsOf } from "../security/attachment.js";
import { attributeOf } from "../security/attributes.js";
import { choicesOf, type WrittenField } from "../security/fit.js";
import { type Member, membersIn, membersWith, nowOrLater } from "./members.js";
import { perNamespace } from "./sight.js";

// An AuthorizationPolicy's rules, as they stand to the workloads that it selects.

export interface PolicyRule {
  /** As in spec.rules[0]. */
  field: string;
  /** Every field that has a value. */
  fields: WrittenField[];
  /** Those of them that need HTTP. */
  httpOnly: WrittenField[];
  /** Whether its conditions on the port let it match there. */
  reaches(port: number): boolean;
}

export const policyRulesOf = onceFor(({ spec }: AuthorizationPolicy): PolicyRule[] =>
  (spec.rules ?? []).map((rule, index) => {
    const field = `spec.rules[${index}]`;
    const choices = choicesOf(rule ?? {}, field);
    const fields = choices.flat(2).filter(({ values }) => values.length > 0);
    const holdsOn =
      (port: number) =>
      ({ key, values, isNegated }: WrittenField): boolean =>
        key !== "destination.port" || values.length === 0 || values.includes(String(port)) !== isNegated;
    return {
      field,
      fields,
      httpOnly: fields.filter(({ key }) => attributeOf(key).isHttpOnly),
      reaches: (port) =>
        choices.every(
          (alternatives) => alternatives.length === 0 || alternatives.some((each) => each.every(holdsOn(port))),
        ),
    };
  }),
);

export const portsNamedBy = ({ fields }: PolicyRule): WrittenField[] =>
  fields.filter(({ key, isNegated }) => key === "destination.port" && !isNegated);

/** The workloads whose own proxies get a policy. One with a target reference is a gateway's or a waypoint's. */
export function governedBy(policy: Policy, range: string, evidence: Evidence): Member[] {
  if (targetsOf(policy).length > 0) return [];
  const members = nowOrLater(membersWith(policy.spec.selector?.matchLabels ?? {}, range, evidence));
  return members.filter(({ pod }) => !pod || hasProxy(pod) || isAmbient(pod));
}

/** The service accounts that a namespace's pods run under, or will. */
export const accountsIn = perNamespace((namespace, evidence) => {
  const members = membersIn(namespace, evidence).flatMap((member) => {
    const account = member.pod?.spec.serviceAccountName ?? member.workload?.spec.serviceAccountName;
    return account ? [{ account, member }] : [];
  });
  return groupBy(members, ({ account }) => account);
});

/** A principal in the form that istiod gives its workloads. */
export function parsePrincipal(written: string): { domain: string; namespace: string; account: string } | undefined {
  const [, domain, namespace, account] = /^([^/]+)\/ns\/([^/*]+)\/sa\/([^/*]+)$/.exec(written) ?? [];
  return domain && namespace && account ? { domain, namespace, account } : undefined;
}
