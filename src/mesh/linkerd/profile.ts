import { onceFor } from "../../support/collections.js";
import { formatDuration } from "../../support/duration.js";
import { splitHostPort } from "../../support/ip.js";
import { type CompiledRegex, compileRustRegex } from "../../support/rust-regex.js";
import type { ObjectRef } from "../kube/refs.js";

// What GetProfile tells a proxy, and what the proxy then makes of it.

export type Logic<Leaf> = { all: Logic<Leaf>[] } | { any: Logic<Leaf>[] } | { not: Logic<Leaf> } | { leaf: Leaf };
export type RequestTest = { method: string } | { pathRegex: string };
/** An absent bound arrives as 0. */
export type StatusRange = { min: number; max: number };

export interface ProfileRoute {
  index: number;
  name: string;
  condition: Logic<RequestTest>;
  classes: { condition: Logic<StatusRange>; isFailure: boolean }[];
  retryable: boolean;
  timeoutMs?: number;
}

export interface RetryBudget {
  ratio: number;
  minPerSecond: number;
  ttlMs?: number;
}

export interface Override {
  index: number;
  authority: string;
  weight: number;
}

export interface Profile {
  /** Absent for the default profile. */
  source?: ObjectRef;
  routes: ProfileRoute[];
  budget: RetryBudget;
  overrides: Override[];
}

export const DEFAULT_PROFILE: Profile = {
  routes: [],
  budget: { ratio: 0.2, minPerSecond: 10, ttlMs: 10_000 },
  overrides: [],
};
export const MOST_RETRY_BODY_BYTES = 64 * 1024;

export function leavesOf<Leaf>(logic: Logic<Leaf>): Leaf[] {
  if ("leaf" in logic) return [logic.leaf];
  return ("not" in logic ? [logic.not] : "all" in logic ? logic.all : logic.any).flatMap(leavesOf);
}

export function holds<Leaf>(logic: Logic<Leaf>, test: (leaf: Leaf) => boolean): boolean {
  if ("leaf" in logic) return test(logic.leaf);
  if ("not" in logic) return !holds(logic.not, test);
  return "all" in logic ? logic.all.every((part) => holds(part, test)) : logic.any.some((part) => holds(part, test));
}

/** The proxy drops a leaf that it cannot use and keeps the rest. Only in a response class is an emptied group dropped too. */
function pruned<Leaf>(
  logic: Logic<Leaf>,
  isUsable: (leaf: Leaf) => boolean,
  keepEmpty: boolean,
): Logic<Leaf> | undefined {
  if ("leaf" in logic) return isUsable(logic.leaf) ? logic : undefined;
  if ("not" in logic) {
    const not = pruned(logic.not, isUsable, keepEmpty);
    return not && { not };
  }
  const parts = ("all" in logic ? logic.all : logic.any).flatMap((part) => pruned(part, isUsable, keepEmpty) ?? []);
  if (parts.length === 0 && !keepEmpty) return undefined;
  return "all" in logic ? { all: parts } : { any: parts };
}

/** The proxy adds the missing anchors without grouping, so `/a|/b` becomes `^/a|/b$`. */
export function compilePathRegex(pathRegex: string): CompiledRegex {
  const pattern = pathRegex.trim();
  return compileRustRegex(`${pattern.startsWith("^") ? "" : "^"}${pattern}${pattern.endsWith("$") ? "" : "$"}`);
}

export function pathRegexes({ condition }: ProfileRoute): string[] {
  return leavesOf(condition).flatMap((test) => ("pathRegex" in test ? [test.pathRegex] : []));
}

export function passes(test: RequestTest, request: { method: string; path: string }): boolean {
  if ("method" in test) return test.method === request.method;
  const compiled = compilePathRegex(test.pathRegex);
  return compiled.valid && compiled.regex.test(request.path);
}

/** The route's condition as the proxy holds it; undefined when the proxy drops the route. */
export const heldCondition = onceFor(({ condition }: ProfileRoute): Logic<RequestTest> | undefined =>
  pruned(condition, (test) => "method" in test || compilePathRegex(test.pathRegex).valid, true),
);

export function routeMatches(route: ProfileRoute, request: { method: string; path: string }): boolean {
  const condition = heldCondition(route);
  return condition !== undefined && holds(condition, (test) => passes(test, request));
}

export function isUsableRange({ min, max }: StatusRange): boolean {
  return min >= 100 && max >= 100;
}

/** The first response class that the proxy holds for this status. Without one, 5xx is a failure. */
export function responseClassOf(
  { classes }: ProfileRoute,
  status: number,
): { index: number; isFailure: boolean } | undefined {
  const index = classes.findIndex(({ condition }) => {
    const held = pruned(condition, isUsableRange, false);
    return held !== undefined && holds(held, ({ min, max }) => min <= status && status <= max);
  });
  const found = classes[index];
  return found && { index, isFailure: found.isFailure };
}

/** Why the proxy discards the budget, and with it every retry. */
export function budgetFlaw({ ratio, ttlMs }: RetryBudget): { field: string; why: string } | undefined {
  if (ratio < 0 || ratio > 1000)
    return { field: "spec.retryBudget.retryRatio", why: `its retryRatio of ${ratio} is outside 0 to 1000` };
  if (ttlMs !== undefined && ttlMs >= 1000 && ttlMs <= 60_000) return undefined;
  return { field: "spec.retryBudget.ttl", why: `its ttl of ${formatDuration(ttlMs ?? 0)} is outside 1s to 60s` };
}

/** The proxy keeps an override whose authority is a DNS name and a port. */
export function isWellFormed({ authority }: Override): boolean {
  const { host, port } = splitHostPort(authority);
  return Boolean(port) && /^([\w]([\w-]*\w)?\.)*[\w-]*[a-z_][\w-]*\.?$/i.test(host);
}

export function heldOverrides({ overrides }: Profile): Override[] {
  return overrides.filter((override) => override.weight > 0 && isWellFormed(override));
}

/** A profile beats outbound policy only with a usable route or override; for opaque traffic, only with an override. */
export function overridesPolicy(profile: Profile, isOpaque: boolean): boolean {
  return heldOverrides(profile).length > 0 || (!isOpaque && profile.routes.some(heldCondition));
}

export function describeLogic<Leaf>(logic: Logic<Leaf>, describe: (leaf: Leaf) => string, nested = false): string {
  if ("leaf" in logic) return describe(logic.leaf);
  if ("not" in logic) return `not ${describeLogic(logic.not, describe, true)}`;
  const parts = ("all" in logic ? logic.all : logic.any).map((part) => describeLogic(part, describe, true));
  const text = parts.join("all" in logic ? " and " : " or ") || ("all" in logic ? "anything" : "nothing");
  return nested && parts.length > 1 ? `(${text})` : text;
}

export function describeCondition(condition: Logic<RequestTest>): string {
  return describeLogic(condition, (test) => ("method" in test ? test.method : test.pathRegex));
}

export function describeBudget({ ratio, minPerSecond, ttlMs }: RetryBudget): string {
  return `ratio ${ratio}, ${minPerSecond}/s, ttl ${formatDuration(ttlMs ?? 0)}`;
}
