import type { AuthorizationPolicy } from "../../../evidence/istio/objects.js";
import type { Hop } from "../../../mesh/istio/hops.js";
import { type Condition, type Fit, fitsOf, missesOf } from "../../../mesh/istio/security/fit.js";
import { compareRanks, sum } from "../../../support/collections.js";
import { editDistance } from "../../../support/nearest.js";
import { mistakeIn } from "./mistakes.js";

// Which of the ALLOW rules was meant for a call that none admits.

export interface Nearest {
  fit: Fit;
  /** The likeliest to be at fault first. Empty for a rule that fails only because the port is not HTTP. */
  misses: Condition[];
  /** Each thing that is wrong with it is one of the usual mistakes. */
  isMistaken: boolean;
  /** It misses in several fields and matches in none, so it is for some other call. */
  isFar: boolean;
}

/** From 0, where a listed value is nearly the call's, to 1. */
function distanceOf({ values, actual = [] }: Condition): number {
  const shares = values.flatMap((value) =>
    actual.map((each) => editDistance(value, each) / Math.max(value.length, each.length)),
  );
  return Math.min(1, ...shares);
}

export function nearestAllow(policies: readonly AuthorizationPolicy[], hop: Hop): Nearest | undefined {
  const costOf = (miss: Condition): number => (mistakeIn(miss, hop) ? 0.25 : 1);
  // A rule that names this caller is its rule, whatever else it asks for.
  const creditOf = ({ holds, attribute, isNegated, values }: Condition): number =>
    !holds || isNegated || values.includes("*") ? 0 : attribute.isSource ? 1 : 0.25;
  const rankOf = (fit: Fit): number[] => [
    sum(missesOf(fit).map(costOf)) +
      (fit.unreadable.length > 0 ? 0.25 : 0) -
      Math.min(1.25, sum(fit.conditions.map(creditOf))),
    sum(missesOf(fit).map(distanceOf)),
  ];
  const fits = policies.flatMap((policy) => fitsOf(policy, hop.trace.stream, costOf));
  const [fit] = fits.sort((a, b) => compareRanks(rankOf(a), rankOf(b)));
  if (!fit) return undefined;
  const misses = missesOf(fit).sort((a, b) => costOf(a) - costOf(b));
  const faults = misses.length + fit.unreadable.length;
  return {
    fit,
    misses,
    isMistaken: faults > 0 && misses.every((miss) => costOf(miss) < 1),
    isFar: (rankOf(fit)[0] ?? 0) >= 2,
  };
}
