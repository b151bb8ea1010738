import { fullName } from "../mesh/kube/refs.js";
import {
  budgetFlaw,
  compilePathRegex,
  describeCondition,
  heldCondition,
  isUsableRange,
  isWellFormed,
  leavesOf,
  type Profile,
  type ProfileRoute,
  pathRegexes,
} from "../mesh/linkerd/profile.js";
import type { Remarks } from "./remarks.js";

/** A part of a served profile that the proxy drops without telling anyone. */
export interface Discard {
  field: string;
  why: string;
  /** An override at weight 0 is dropped by design. */
  intended?: boolean;
}

function routeDiscards(route: ProfileRoute): Discard[] {
  const field = `spec.routes[${route.index}]`;
  const held = heldCondition(route);
  const outcome = held ? `the route matches ${describeCondition(held)} without it` : "the whole route is dropped";
  const regexes = pathRegexes(route).filter((regex) => !compilePathRegex(regex).valid);
  return [
    ...regexes.map((regex) => ({ field: `${field}.condition`, why: `the regex ${regex} is invalid, so ${outcome}` })),
    ...route.classes.flatMap(({ condition }, index) =>
      leavesOf(condition).every(isUsableRange)
        ? []
        : [{ field: `${field}.responseClasses[${index}]`, why: "a status range without both min and max is dropped" }],
    ),
    ...((route.timeoutMs ?? 0) < 0 ? [{ field: `${field}.timeout`, why: "a negative timeout is dropped" }] : []),
  ];
}

export function discardsOf({ routes, budget, overrides, source }: Profile): Discard[] {
  // A pod's profile need not carry a budget.
  const flaw = source || routes.length > 0 ? budgetFlaw(budget) : undefined;
  return [
    ...routes.flatMap(routeDiscards),
    ...(flaw ? [{ field: flaw.field, why: `the budget is dropped and nothing is retried, since ${flaw.why}` }] : []),
    ...overrides.flatMap((override): Discard[] => {
      const field = `spec.dstOverrides[${override.index}]`;
      if (override.weight === 0) return [{ field, why: "its weight is 0", intended: true }];
      return isWellFormed(override) ? [] : [{ field, why: `${override.authority} is not a DNS name and a port` }];
    }),
  ];
}

export function remarkOnDiscards(profile: Profile, remarks: Remarks): void {
  const owner = profile.source ? fullName(profile.source) : "the profile";
  for (const { field, why, intended } of discardsOf(profile))
    if (!intended) remarks.problem("discarded", `The proxy discards ${field} of ${owner}: ${why}.`);
}
