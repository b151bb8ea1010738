import type { ProfileSection, ProfileView } from "../../inspect/profile.js";
import type { Traffic } from "../../inspect/route-traffic.js";
import { describeEndpoint } from "../../inspect/topics.js";
import { fullName } from "../../mesh/kube/refs.js";
import { describeBudget, describeCondition, describeLogic, type ProfileRoute } from "../../mesh/linkerd/profile.js";
import { sum } from "../../support/collections.js";
import { formatDuration } from "../../support/duration.js";
import { listOf, percent, plural } from "../../support/text.js";
import { paintFor, type Terminal } from "../style.js";
import { answerBlocks, heading, indented, table } from "./parts.js";

function classesText({ classes }: ProfileRoute): string {
  const described = classes.map(({ condition, isFailure }) => {
    const statuses = describeLogic(condition, ({ min, max }) => (min === max ? `${min}` : `${min || ""}-${max || ""}`));
    return `${statuses} ${isFailure ? "fails" : "succeeds"}`;
  });
  return described.join("; ");
}

function profileLines(profile: ProfileView, terminal: Terminal): string[] {
  const { source, routes, budget, overrides, discards, matched, endpoint, opaque } = profile;
  const paint = paintFor(terminal);
  if (endpoint) return [`one endpoint, with no routes: ${describeEndpoint(endpoint)}${opaque ? ", opaque" : ""}`];
  const discarded = (field: string): string => {
    const own = discards.filter((discard) => discard.field.startsWith(field));
    return own.map(({ why, intended }) => (intended ? `unused: ${why}` : paint.red(`✗ ${why}`))).join("; ");
  };
  const routeRows = routes.map((route) => [
    matched === route.index ? paint.green("→") : "",
    String(route.index),
    route.name,
    describeCondition(route.condition),
    route.timeoutMs ? formatDuration(route.timeoutMs) : "none",
    route.retryable ? "yes" : "no",
    classesText(route),
    discarded(`spec.routes[${route.index}]`),
  ]);
  const isHeld = ({ index }: { index: number }): boolean => discarded(`spec.dstOverrides[${index}]`) === "";
  const totalWeight = sum(overrides.filter(isHeld).map(({ weight }) => weight));
  const overrideRows = overrides.map((override) => [
    override.authority,
    String(override.weight),
    percent(isHeld(override) ? override.weight / totalWeight : 0),
    discarded(`spec.dstOverrides[${override.index}]`),
  ]);
  const hit = routes.find(({ index }) => index === matched);
  const unnamed =
    routes.length + overrides.length > 0
      ? "a ServiceProfile that this control plane does not name"
      : "the default profile";
  return [
    `${source ? fullName(source) : unnamed}${opaque ? ", opaque" : ""}`,
    `retry budget: ${describeBudget(budget)}  ${discarded("spec.retryBudget")}`.trimEnd(),
    ...table(["", "#", "ROUTE", "MATCHES", "TIMEOUT", "RETRIES", "RESPONSE CLASSES", "DISCARDED"], routeRows, terminal),
    ...(matched === undefined
      ? []
      : [`the request takes ${hit ? `route "${hit.name}"` : "the default route, with no timeout or retry"}`]),
    ...table(["OVERRIDE", "WEIGHT", "SHARE", "DISCARDED"], overrideRows, terminal),
  ];
}

function trafficLines({ pods, podCount, routes, policyRequests }: Traffic, terminal: Terminal): string[] {
  const rows = routes.map(({ name, requests, retries, budgetSkips, timeouts }) => [
    name || "(default)",
    ...[requests, retries, budgetSkips, timeouts].map(String),
  ]);
  return [
    "",
    paintFor(terminal).dim(
      `counted by ${pods.length} of ${plural(podCount, "pod")} (${listOf(pods, 3) || "none"}), since each started`,
    ),
    ...table(["ROUTE", "REQUESTS", "RETRIES", "BUDGET SKIPS", "TIMEOUTS"], rows, terminal),
    ...(policyRequests > 0 ? [`${plural(policyRequests, "request")} went by outbound policy, and by no profile`] : []),
    ...(rows.length + policyRequests === 0 ? ["no requests"] : []),
  ];
}

export function profileSectionLines(section: ProfileSection, terminal: Terminal): string[] {
  const { authority, asked, askedAs, shadowed, traffic } = section;
  return [
    heading(`GetProfile ${authority}${asked === authority ? "" : ` (${asked})`}`, askedAs, terminal),
    ...indented([
      ...answerBlocks(section, (profile) => profileLines(profile, terminal), terminal),
      ...shadowed.map((ref) => `${fullName(ref)} loses to the one in the caller's namespace; they are not merged`),
      ...(traffic ? trafficLines(traffic, terminal) : []),
    ]),
  ];
}
