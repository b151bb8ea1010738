import type { Trace } from "../../../mesh/envoy/trace/types.js";
import { listOf } from "../../../support/text.js";
import { anyOf, defineRule, expand, only } from "../../rule.js";
import { checkCertain, endingDraft, type Traced, traces, withFlagHelp } from "../call-subjects.js";

/** Each filter that could not be run is an unknown of its own, so that it can be allowed by name. */
const doubts = expand(
  expand(traces, ({ trace }) => trace.stream.doubts),
  (doubt): Traced[] => {
    throw withFlagHelp(doubt);
  },
);

function callerOf({ stream: { tls, sourceIp } }: Trace): string {
  const names = tls?.principals ?? [];
  const who =
    names.length > 0 ? `is ${listOf(names)}` : tls ? "has no certificate" : "is in plaintext, with no identity";
  return `the caller ${who}${sourceIp ? `, at ${sourceIp}` : ""}`;
}

export const callDenied = defineRule({
  id: "envoy/call-denied",
  axis: "policy",
  stage: "route",
  views: ["held"],
  page: {
    title: "An RBAC or JWT filter refuses the call",
    cause:
      "RBAC answers 403, or as a network filter closes the connection, when a DENY policy matches or no ALLOW policy does. It sets no response flag. The JWT filter answers 401 or 403.",
    fix: "Change the policy, or call with the identity, address or token that it wants.",
  },
  subjects: anyOf(
    only(traces, ({ trace }) => trace.filters.length > 0),
    doubts,
  ),
  check(subject) {
    const { trace, question } = subject;
    const { ending } = trace;
    if (ending?.why !== "denied" && ending?.why !== "unauthenticated") return [];
    checkCertain(subject, ending);
    if (ending.why === "unauthenticated")
      return [endingDraft(subject, ending, "Send a token that the provider accepts, and pass it here with -H.")];
    const policies = Object.keys(Reflect.get(ending.place?.value ?? {}, "policies") ?? {});
    const seen = [callerOf(trace), ...(policies.length > 0 ? [`the ALLOW policies are ${listOf(policies, 8)}`] : [])];
    const identity =
      trace.stream.tls && !question.identity
        ? " If the caller has a certificate, give its name with --client-identity."
        : "";
    return [endingDraft(subject, ending, `If this call should pass, change the policy.${identity}`, seen)];
  },
});
