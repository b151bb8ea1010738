import type { Status } from "../../evidence/question.js";
import { fullName } from "../../mesh/kube/refs.js";
import { describeRetry, describeTimeouts, type OutboundRule } from "../../mesh/linkerd/outbound.js";
import {
  budgetFlaw,
  describeBudget,
  MOST_RETRY_BODY_BYTES,
  type Profile,
  type ProfileRoute,
  responseClassOf,
} from "../../mesh/linkerd/profile.js";
import type { Routing } from "../../mesh/linkerd/routing.js";
import { isFailure, statusName } from "../../mesh/statuses.js";
import { formatDuration } from "../../support/duration.js";
import type { GrpcCode } from "../../support/grpc-codes.js";
import { capitalize, listOf } from "../../support/text.js";

// What is true of a call without being wrong: the config in force, its timeout, and whether and why it is retried.

const GRPC_FAILURES: readonly GrpcCode[] = [
  "Unknown",
  "DeadlineExceeded",
  "PermissionDenied",
  "Internal",
  "Unavailable",
  "DataLoss",
];
const BODY_LIMIT = `a body over ${MOST_RETRY_BODY_BYTES / 1024} KiB`;

function profileCountsAsFailure(route: ProfileRoute, status: Status): boolean {
  if (status.type === "http") return responseClassOf(route, status.code)?.isFailure ?? status.code >= 500;
  // A gRPC error travels in an HTTP 200, which a class may claim first.
  return status.type === "grpc" && (responseClassOf(route, 200)?.isFailure ?? GRPC_FAILURES.includes(status.code));
}

function profileRetry(
  profile: Profile,
  route: ProfileRoute | undefined,
  { status, protocol }: Routing["call"],
): string {
  if (!route) return "Not retried: no route of the profile matches, and its default route never retries.";
  if (!route.retryable) return `Not retried: route "${route.name}" is not isRetryable.`;
  if (budgetFlaw(profile.budget)) return "Not retried: the proxy discards the retry budget.";
  if (status && "code" in status && isFailure(status) && !profileCountsAsFailure(route, status)) {
    return `Not retried: route "${route.name}" does not class ${statusName(status)} as a failure. Its responseClasses decide, and otherwise only 5xx and gRPC server errors count.`;
  }
  const late = protocol === "grpc" ? "a gRPC error that follows a message, " : "";
  return `Failures are retried within the budget (${describeBudget(profile.budget)}), but never a timeout, failfast, ${late}${BODY_LIMIT} or one still being sent.`;
}

function policyRetry({ retry, retrySource }: OutboundRule, status: Status | undefined): string {
  if (!retry) return "Not retried: no retry.linkerd.io annotation applies to this route.";
  const setting = `${describeRetry(retry)}${retrySource ? `, from ${fullName(retrySource)}` : ""}`;
  if (!status || !("code" in status) || !isFailure(status)) return `${capitalize(setting)}; none for ${BODY_LIMIT}.`;
  const covered =
    status.type === "http"
      ? retry.statuses.some(([low, high]) => low <= status.code && status.code <= high)
      : retry.codes.includes(status.code);
  return covered
    ? `${capitalize(setting)}: a ${statusName(status)} that reaches the caller failed every try, or had ${BODY_LIMIT}.`
    : `Not retried: ${statusName(status)} is outside ${setting}.`;
}

function directFact({ call: { caller, destination } }: Routing): string[] {
  if (destination.type === "missing" || destination.type === "outside") return [];
  if (!caller.proxied)
    return [
      `The call does not pass through a proxy at ${caller.label}: it has no identity, routes, retries or timeouts.`,
    ];
  return destination.type === "service"
    ? []
    : ["The caller dials a pod's address, so no ServiceProfile, route or Service annotation applies."];
}

function inForce({ mode, opaque, translation, policy }: Routing): string {
  const profile = translation?.profile?.source;
  const note = opaque ? " The port is not read as HTTP, so no timeout or retry applies." : "";
  if (mode === "profile")
    return `In force: ${profile ? fullName(profile) : "a ServiceProfile"}, over any route or annotation.${note}`;
  const routes =
    (opaque ? policy?.connectionRoutes : policy?.routes)?.flatMap(({ source }) => (source ? [fullName(source)] : [])) ??
    [];
  const unused = profile ? ` ${fullName(profile)} has nothing that the proxy can use here.` : "";
  return `In force: ${routes.length > 0 ? listOf(routes) : "the Service's default route"}.${unused}${note}`;
}

export function factsOf(routing: Routing): string[] {
  const { call, mode, opaque, choices, translation } = routing;
  const alias = call.destination.via
    ? [`${call.host} is an ExternalName for ${call.destination.via.spec.externalName}.`]
    : [];
  if (mode === "direct") return [...alias, ...directFact(routing)];
  if (!translation?.profile) return alias;
  const [choice] = choices;
  if (!call.request || opaque || !choice) return [...alias, inForce(routing)];
  const { rule, profileRoute } = choice;
  const timeouts = rule
    ? describeTimeouts(rule.timeouts)
    : (profileRoute?.timeoutMs ?? 0) > 0
      ? [`timeout ${formatDuration(profileRoute?.timeoutMs ?? 0)}`]
      : [];
  const from = rule?.timeoutSource
    ? `, from ${fullName(rule.timeoutSource)}`
    : profileRoute?.retryable
      ? ", over all tries"
      : "";
  return [
    ...alias,
    `${inForce(routing)} ${timeouts.length > 0 ? `${capitalize(timeouts.join(", "))}${from}.` : "No timeout."}`,
    rule ? policyRetry(rule, call.status) : profileRetry(translation.profile, profileRoute, call),
  ];
}
