import type { Evidence } from "../../../evidence/evidence.js";
import type { Hop } from "../../../mesh/istio/hops.js";
import type { Condition, WrittenField } from "../../../mesh/istio/security/fit.js";
import { topOwner, workloadLabel } from "../../../mesh/kube/workloads.js";
import { listOf } from "../../../support/text.js";
import { theCall } from "../wording.js";

const shown = (values: readonly string[]): string =>
  listOf(values.map((value) => (value.startsWith("redacted-") ? "a secret value" : value)));

/** "ports", or "when request.headers[x-team]". */
export function fieldName({ field, key, isNegated }: WrittenField): string {
  return field.includes(".when[")
    ? `the condition on ${key}${isNegated ? " (notValues)" : ""}`
    : field.replace(/.*\./, "");
}

/** "ports lists 80, and the call's port is 8080". */
export function comparison(condition: Condition): string {
  const { values, actual, attribute, holds, isNegated } = condition;
  const listed = `${fieldName(condition)} lists ${shown(values)}`;
  if (!actual) return listed;
  if (actual.length === 0) return `${listed}, and the call has no ${attribute.noun}`;
  const secret = holds === isNegated ? "another" : "that one";
  return `${listed}, and the call's ${attribute.noun} is ${actual[0]?.startsWith("redacted-") ? secret : listOf(actual)}`;
}

/** "GET /books from deploy/client". Behind a gateway it is the gateway that calls. */
export function callAt({ call, link }: Hop, evidence: Evidence): string {
  const sender = link?.branch.hop;
  if (sender?.role === "gateway")
    return `${theCall(call)} from the gateway ${workloadLabel(topOwner(sender.pod, evidence))}`;
  return call.entersAtCaller || call.caller.isAssumed ? theCall(call) : `${theCall(call)} from ${call.caller.label}`;
}

export const containerPortAdvice = (written: number | string, actual: number | string | undefined): string =>
  `${written} is the Service's port, and a policy sees the container's: write ${actual}.`;

export const ownRuleAdvice = (port: number): string =>
  `Give port ${port} a rule of its own, with no HTTP field. If the port does speak HTTP, declare that in its Service.`;

export const SPIFFE = /^spiffe:\/\//;
export const SPIFFE_ADVICE = "Leave out spiffe://, which Istio adds itself.";
