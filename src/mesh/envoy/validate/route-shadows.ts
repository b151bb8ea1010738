import type { Route } from "../../../evidence/envoy/messages.js";

type Match = NonNullable<Route["match"]>;

/** The earlier routes that have one set of conditions besides the path. Each map gives the first route's index. */
interface Earlier {
  whole: Map<string, number>;
  /** By the prefix's length, and then by its text, which starts with "i" where case does not count. */
  prefixes: Map<number, Map<string, number>>;
}

function parts(match: Match): { conditions: string; pathTest: string } {
  const {
    prefix,
    path,
    safe_regex,
    path_separated_prefix,
    connect_matcher,
    path_match_policy,
    case_sensitive,
    ...rest
  } = match;
  const tests = [prefix, path, safe_regex?.regex, path_separated_prefix, connect_matcher, path_match_policy];
  const sorted = Object.entries(rest).sort(([a], [b]) => (a < b ? -1 : 1));
  return { conditions: JSON.stringify(sorted), pathTest: JSON.stringify([tests, case_sensitive ?? true]) };
}

function coveringPrefix({ prefixes }: Earlier, match: Match): number | undefined {
  if (match.connect_matcher) return undefined;
  // Any other test still needs a path, and a path starts with a slash.
  const start = (match.prefix ?? match.path ?? match.path_separated_prefix) || "/";
  for (const [length, byText] of prefixes) {
    const head = start.slice(0, length);
    const isCaseKept = match.case_sensitive !== false || head.toLowerCase() === head.toUpperCase();
    const index = byText.get(`i${head.toLowerCase()}`) ?? (isCaseKept ? byText.get(`s${head}`) : undefined);
    if (index !== undefined) return index;
  }
  return undefined;
}

function remember({ whole, prefixes }: Earlier, match: Match, pathTest: string, index: number): void {
  whole.set(pathTest, index);
  const prefix = /^\^?\/?\.\*\$?$/.test(match.safe_regex?.regex ?? "") ? "/" : match.prefix;
  if (prefix === undefined) return;
  const byText = prefixes.get(prefix.length) ?? new Map<string, number>();
  prefixes.set(prefix.length, byText);
  byText.set(match.case_sensitive === false ? `i${prefix.toLowerCase()}` : `s${prefix}`, index);
}

/** The routes whose every request an earlier route takes, as [its index, the earlier one's]. Only what is certain. */
export function shadowedRoutes(routes: readonly Route[]): Map<number, number> {
  const shadowed = new Map<number, number>();
  if (routes.length < 2) return shadowed;
  const byConditions = new Map<string, Earlier>();
  for (const [index, { match }] of routes.entries()) {
    if (!match) continue;
    const { conditions, pathTest } = parts(match);
    const winner = [byConditions.get("[]"), byConditions.get(conditions)]
      .map((earlier) => earlier && (earlier.whole.get(pathTest) ?? coveringPrefix(earlier, match)))
      .find((found) => found !== undefined);
    if (winner !== undefined) shadowed.set(index, winner);
    else if (!match.runtime_fraction) {
      const earlier = byConditions.get(conditions) ?? { whole: new Map(), prefixes: new Map() };
      byConditions.set(conditions, earlier);
      remember(earlier, match, pathTest, index);
    }
  }
  return shadowed;
}
