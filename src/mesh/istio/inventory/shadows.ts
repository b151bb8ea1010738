import type { HttpMatch, VirtualService } from "../../../evidence/istio/objects.js";
import { onceFor } from "../../../support/collections.js";

const isBare = ({ name: _, uri: __, ...conditions }: HttpMatch): boolean => Object.keys(conditions).length === 0;

/** Whether `broad` takes every request that `narrow` would. */
export function covers(broad: HttpMatch, narrow: HttpMatch): boolean {
  const prefix = !broad.uri || /^\/?\.\*$/.test(broad.uri.regex ?? "") ? "/" : broad.uri.prefix;
  return (
    isBare(broad) &&
    prefix !== undefined &&
    (prefix === "/" || (!narrow.ignoreUriCase && (narrow.uri?.prefix ?? narrow.uri?.exact ?? "").startsWith(prefix)))
  );
}

const textOf = onceFor(({ name: _, ...conditions }: HttpMatch) => JSON.stringify(conditions));

export const matchesOf = <T>({ match }: { match?: T[] }): (T | HttpMatch)[] => (match?.length ? match : [{}]);

/** The HTTP rules that can never apply, each with the one before it that takes all its requests. */
export const shadowedRules = onceFor(({ spec: { http: rules = [] } }: VirtualService): Map<number, number> => {
  // A rule that delegates takes only what the delegate's own rules match.
  const takes = rules.map((rule) => (rule.delegate ? [] : matchesOf(rule)));
  return new Map(
    rules.flatMap((rule, later): [number, number][] => {
      const own = matchesOf(rule);
      const winner = takes.findIndex(
        (matches, index) =>
          index < later &&
          own.every((narrow) => matches.some((broad) => covers(broad, narrow) || textOf(broad) === textOf(narrow))),
      );
      return winner < 0 ? [] : [[later, winner]];
    }),
  );
});
