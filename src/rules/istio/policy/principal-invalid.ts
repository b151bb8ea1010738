import type { Evidence } from "../../../evidence/evidence.js";
import { ALL_NAMESPACES, get, list, NAMESPACES, SERVICE_ACCOUNTS } from "../../../evidence/kube-queries.js";
import type { Vantage } from "../../../mesh/istio/declared.js";
import { accountsIn, parsePrincipal } from "../../../mesh/istio/inventory/policy-rules.js";
import { refuseOtherClusters } from "../../../mesh/istio/inventory/sight.js";
import { named, namesOf, refOf, shortName } from "../../../mesh/kube/refs.js";
import { slipAmong } from "../../../support/nearest.js";
import { listOf } from "../../../support/text.js";
import { defineObjectRule, expand } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { withinSight } from "../object-subjects.js";
import { judgedPolicyRules } from "../policy-object-subjects.js";
import { SPIFFE, SPIFFE_ADVICE } from "./wording.js";

interface Misspelling {
  /** As the end of a sentence about the value. */
  why: string;
  help: string;
  restsOnAbsence?: boolean;
}

const WHOLE = "A principal is written whole: TRUST-DOMAIN/ns/NAMESPACE/sa/ACCOUNT, as in cluster.local/ns/shop/sa/web.";

/** Another issuer's identities, such as example.org/web, may have any path, so only the known half forms count. */
function malformed(written: string): Misspelling | undefined {
  if (SPIFFE.test(written)) return { why: "starts with a scheme", help: SPIFFE_ADVICE };
  if (written.replace(written.startsWith("*") ? /^\*/ : /\*$/, "").includes("*"))
    return {
      why: "has a * that is taken as it stands",
      help: "A value has one wildcard, at its start or at its end. To admit a namespace, use namespaces.",
    };
  const isPart = !written.includes("*") && /^([^/]+|[^/.]+\/[^/]+|\/?ns\/.*)$/.test(written);
  return isPart ? { why: "is not a whole identity", help: WHOLE } : undefined;
}

/** Short names, such as qa and qb, are a slip apart by chance. */
const longSlipAmong = (written: string, existing: readonly string[]): string | undefined =>
  written.length > 3 ? slipAmong(written, existing) : undefined;

function misspeltNamespace(written: string, evidence: Evidence): string | undefined {
  const all = evidence.maybe(list(NAMESPACES, ALL_NAMESPACES)) ?? [];
  return named(all, written) ? undefined : longSlipAmong(written, namesOf(all));
}

function meantPrincipal(written: string, evidence: Evidence): string | undefined {
  const { domain, namespace = "", account = "" } = parsePrincipal(written) ?? {};
  if (!domain) return undefined;
  const home = misspeltNamespace(namespace, evidence);
  const accounts = accountsIn(home ?? namespace, evidence);
  if (accounts.has(account)) return home && `${domain}/ns/${home}/sa/${account}`;
  const meant = home ? undefined : longSlipAmong(account, [...accounts.keys()]);
  // An account that nothing runs under now may be a CronJob's.
  return meant && !evidence.need(get(SERVICE_ACCOUNTS, namespace, account))
    ? `${domain}/ns/${namespace}/sa/${meant}`
    : undefined;
}

function misspelling(key: string, written: string, vantage: Vantage, evidence: Evidence): Misspelling | undefined {
  const form = key === "source.principal" ? malformed(written) : undefined;
  if (form) return form;
  const meant =
    key === "source.principal"
      ? meantPrincipal(written, evidence)
      : key === "source.namespace" && !written.includes("*") && misspeltNamespace(written, evidence);
  if (!meant) return undefined;
  refuseOtherClusters(vantage, evidence);
  return { why: "does not exist", help: `It looks like a slip for ${meant}.`, restsOnAbsence: true };
}

export const principalInvalid = defineObjectRule({
  id: "istio/principal-invalid",
  axis: "policy",
  stage: "server",
  stream: "lds",
  views: ["declared"],
  explains: ["istio/request-not-allowed"],
  page: {
    title: "An AuthorizationPolicy names a caller that no call can come from",
    cause:
      "A principal starts with `spiffe://`, is only a part of an identity, or has a wildcard in its middle; or a principal or a namespace does not exist and is a typing slip away from one that does. The validator admits all of these. A name that simply does not exist yet is left alone.",
    fix: "Write the principal as `cluster.local/ns/NAMESPACE/sa/ACCOUNT`.",
  },
  subjects: expand(judgedPolicyRules("ALLOW", "DENY"), (subject) =>
    subject.rule.fields
      .filter(({ key }) => key.startsWith("source."))
      .flatMap((written) => written.values.map((value) => ({ ...subject, written, value }))),
  ),
  check: withinSight(({ object, vantage, written: { key, field, values }, value }, evidence) => {
    // Some write each form, so that one of them is right.
    const found =
      values.includes(value.replace(SPIFFE, "")) && SPIFFE.test(value)
        ? undefined
        : misspelling(key, value, vantage, evidence);
    if (!found) return [];
    const { why, ...parts } = found;
    return [
      {
        ...parts,
        culprit: refOf(object, field),
        effect: "inert",
        message: `${value} in ${shortName(refOf(object))} matches no caller: it ${why}.`,
        evidence: [fromKubernetes(`${field} lists ${listOf(values)}`)],
      },
    ];
  }),
});
