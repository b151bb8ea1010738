import { compileRe2 } from "../../support/re2.js";
import { optional } from "../attempt.js";
import { isCredentialName, type Redactor } from "../redactor.js";
import { type Any, contentOf, type HeaderMatcher, type Messages, type StringMatcher } from "./messages.js";
import { stringMatches, valueMatcherOf } from "./string-match.js";
import type { Visitors } from "./walk.js";

const VALUE_TESTS = [
  "string_match",
  "exact_match",
  "prefix_match",
  "suffix_match",
  "contains_match",
  "safe_regex_match",
] as const;
const SINGLE_PREDICATE = "xds.type.matcher.v3.Matcher.MatcherList.Predicate.SinglePredicate";
const MATCHER_TREE = "xds.type.matcher.v3.Matcher.MatcherTree";

/** The header or query parameter that a matcher's input reads. */
function inputName(input: { typed_config?: Any } | undefined): string {
  const { header_name, query_param } = contentOf(input?.typed_config).message;
  return String(header_name ?? query_param ?? "");
}

/**
 * A test on a credential cannot run on its digest, so it runs now, against what the user's own request sends, and
 * becomes an exact match with the same result for that request.
 */
export function matchRedactors(redactor: Redactor): Visitors {
  const hidden = (name: string, matcher: StringMatcher): StringMatcher => {
    // A test that Envoy rejects must still be one.
    if (matcher.safe_regex && !compileRe2(matcher.safe_regex.regex ?? "").valid)
      return { safe_regex: { regex: "(?!redacted)" } };
    const literal = matcher.exact ?? matcher.prefix ?? matcher.suffix ?? matcher.contains ?? matcher.safe_regex?.regex;
    if (!literal) return matcher;
    const passes = redactor.sentValues(name).find((value) => optional(() => stringMatches(matcher, value)));
    return { exact: redactor.digest(passes ?? matcher.exact ?? JSON.stringify(matcher)) };
  };
  const named = (matcher: { name?: string; string_match?: StringMatcher }, kind: "cookie" | "query"): void => {
    const isSecret = kind === "cookie" || isCredentialName(matcher.name ?? "");
    if (isSecret && matcher.string_match)
      matcher.string_match = hidden(`${kind} ${matcher.name}`, matcher.string_match);
  };
  const predicate = (single: Pick<Messages[typeof SINGLE_PREDICATE], "input" | "value_match">): void => {
    const name = inputName(single.input);
    if (single.value_match && isCredentialName(name)) single.value_match = hidden(name, single.value_match);
  };
  const tree = ({
    input,
    exact_match_map,
    prefix_match_map,
  }: { input?: { typed_config?: Any } } & Partial<
    Record<`${"exact" | "prefix"}_match_map`, { map?: object }>
  >): void => {
    const name = inputName(input);
    const branches = exact_match_map ?? prefix_match_map;
    if (!branches?.map || !isCredentialName(name)) return;
    const keyOf = (key: string): string =>
      hidden(name, exact_match_map ? { exact: key } : { prefix: key }).exact ?? key;
    // Where several prefixes match they get one key, and the longest, which comes last, keeps it.
    const shortestFirst = Object.entries(branches.map).sort(([a], [b]) => a.length - b.length);
    branches.map = Object.fromEntries(shortestFirst.map(([key, branch]) => [keyOf(key), branch]));
  };
  return {
    "envoy.config.route.v3.HeaderMatcher": (header: HeaderMatcher) => {
      const matcher = isCredentialName(header.name ?? "") && header.exact_match !== "" && valueMatcherOf(header);
      if (!matcher) return;
      for (const test of VALUE_TESTS) delete header[test];
      header.string_match = hidden(header.name ?? "", matcher);
    },
    "envoy.config.route.v3.QueryParameterMatcher": (matcher) => named(matcher, "query"),
    "envoy.config.route.v3.CookieMatcher": (matcher) => named(matcher, "cookie"),
    [SINGLE_PREDICATE]: predicate,
    "envoy.config.common.matcher.v3.Matcher.MatcherList.Predicate.SinglePredicate": predicate,
    [MATCHER_TREE]: tree,
    "envoy.config.common.matcher.v3.Matcher.MatcherTree": tree,
  };
}
