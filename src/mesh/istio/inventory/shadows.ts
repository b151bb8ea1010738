import type { HttpMatch, HttpRule, VirtualService } from "../../../evidence/istio/objects.js";
import { isRecord, onceFor } from "../../../support/collections.js";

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

/** One entry for each condition but the path, and for each header or label of a condition on several. */
const conditionsIn = onceFor(({ name: _, uri: __, ...rest }: HttpMatch): string[] =>
  Object.entries(rest).flatMap(([key, value]) =>
    (isRecord(value) ? Object.entries(value) : [value]).map((each) => JSON.stringify([key, each])),
  ),
);

const pathOf = onceFor(({ uri, ignoreUriCase }: HttpMatch) => JSON.stringify([uri, ignoreUriCase]));

function takesAllOf(broad: HttpMatch, narrow: HttpMatch): boolean {
  const isSamePath = pathOf(broad) === pathOf(narrow);
  return (
    conditionsIn(broad).every((each) => conditionsIn(narrow).includes(each)) &&
    (isSamePath || covers({ uri: broad.uri }, narrow))
  );
}

export const SECTIONS = ["http", "tls", "tcp"] as const;
export type Section = (typeof SECTIONS)[number];

export const matchesOf = <T>({ match }: { match?: T[] }): (T | HttpMatch)[] => (match?.length ? match : [{}]);

function shadowedAmong(rules: readonly Pick<HttpRule, "match" | "delegate">[] = []): Map<number, number> {
  // A rule that delegates takes only what the delegate's own rules match.
  const takes = rules.map((rule) => (rule.delegate ? [] : matchesOf(rule)));
  return new Map(
    rules.flatMap((rule, later): [number, number][] => {
      const own = matchesOf(rule);
      const winner = takes.findIndex(
        (matches, index) => index < later && own.every((narrow) => matches.some((broad) => takesAllOf(broad, narrow))),
      );
      return winner < 0 ? [] : [[later, winner]];
    }),
  );
}

/** The rules that can never apply, each with the one before it that takes all its calls. */
export const shadowedRules = onceFor(
  ({ spec }: VirtualService): Record<Section, Map<number, number>> => ({
    http: shadowedAmong(spec.http),
    tls: shadowedAmong(spec.tls),
    tcp: shadowedAmong(spec.tcp),
  }),
);
