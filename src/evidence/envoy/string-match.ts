import { Unmodelled } from "../../support/errors.js";
import { acceptedRe2 } from "../../support/re2.js";
import type { HeaderMatcher, StringMatcher } from "./messages.js";

// Here rather than among the models, because a match on a credential has to run before the credential is redacted.

export const lowerAscii = (text: string): string => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());

export function stringMatches(matcher: StringMatcher, text: string): boolean {
  const { exact, prefix, suffix, contains, safe_regex, ignore_case } = matcher;
  if (safe_regex) return acceptedRe2(safe_regex.regex ?? "").matches(text);
  const fold = ignore_case ? lowerAscii : String;
  if (exact !== undefined) return fold(text) === fold(exact);
  if (prefix !== undefined) return fold(text).startsWith(fold(prefix));
  if (suffix !== undefined) return fold(text).endsWith(fold(suffix));
  if (contains !== undefined) return fold(text).includes(fold(contains));
  throw new Unmodelled("matcher custom", "a string is matched by an extension", "Check the match by hand.");
}

/** A header's test on its value, in whichever of the two spellings it is written. */
export function valueMatcherOf(header: HeaderMatcher): StringMatcher | undefined {
  const { string_match, exact_match, prefix_match, suffix_match, contains_match, safe_regex_match } = header;
  if (string_match) return string_match;
  if (safe_regex_match) return { safe_regex: safe_regex_match };
  // An empty exact_match takes any value.
  if (exact_match !== undefined) return exact_match === "" ? { prefix: "" } : { exact: exact_match };
  if (prefix_match !== undefined) return { prefix: prefix_match };
  if (suffix_match !== undefined) return { suffix: suffix_match };
  return contains_match === undefined ? undefined : { contains: contains_match };
}
