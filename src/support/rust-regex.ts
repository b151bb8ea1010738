import type { RE2JS } from "re2js";
import { messageOf, Unmodelled } from "./errors.js";
import { checkedProgram } from "./plain-regex.js";

export interface Regex {
  /** Matches somewhere in the text. */
  test(text: string): boolean;
  /** The leftmost-first match covers the whole text. This is stricter than an anchored match: `a|ab` misses "ab". */
  spans(text: string): boolean;
}

export type CompiledRegex = { valid: true; regex: Regex } | { valid: false; reason: string };

/** Escapes, whole character classes, group openers and counted repetitions; anything else one character at a time. */
const TOKEN =
  /\\[pPxuUb]\{[^}]*\}|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|\(\?<?[=!]|\(\?[a-zA-Z-]+[:)]|\{[\d, ]*\}|./gs;
const CLASS_ITEM = /\[:\^?\w+:\]|(\\[pPx]\{[^}]*\}|\\[pP]?.|.)(?:-(\\[pPx]\{[^}]*\}|\\[pP]?.|.))?/gs;
const ERRORS_IN_BOTH_DIALECTS = /missing closing|unexpected \)|missing argument|trailing backslash|invalid escape/;

export function regexTokens(pattern: string): string[] {
  return pattern.match(TOKEN) ?? [];
}

function rangesIn(characterClass: string): [low: string, high: string][] {
  const items = characterClass.replace(/^\[\^?-*|\]$/g, "").matchAll(CLASS_ITEM);
  return [...items].flatMap(([, low = "", high]): [string, string][] => (high === undefined ? [] : [[low, high]]));
}

/** Why Rust refuses a token that RE2 would either accept or refuse for a less useful reason. */
function refusal(token: string): string | undefined {
  if (/^\(\?<?[=!]/.test(token)) return "look-around is not supported";
  if (/^\\\d/.test(token)) return "backreferences and octal escapes are not supported";
  if (/^\\[QEC]/.test(token)) return `${token} is not an escape`;
  if (token === "{" || /^\{\s*[,}]/.test(token))
    return "{ starts a repetition count, so a literal one needs a backslash";
  const [, least, most] = /^\{(\d+),(\d+)\}$/.exec(token) ?? [];
  if (Number(least) > Number(most)) return `the counts of ${token} are in the wrong order`;
  const ranges = token.startsWith("[") ? rangesIn(token) : [];
  // RE2 reads the hyphen of `[\w-.]` as itself, and Rust as a range.
  if (ranges.flat().some((end) => /^\\[dswp]/i.test(end)))
    return "a class such as \\w cannot start or end a range, so the - needs a backslash";
  const reversed = ranges.find(([low, high]) => /^[ -~]{2}$/.test(low + high) && low > high);
  return reversed && `the range ${reversed.join("-")} runs backwards`;
}

function differsBetweenDialects(token: string): boolean {
  if (token.startsWith("[")) return /&&|--|~~|\[(?!:)|^\^?\]-/.test(token.slice(1).replace(/\\./g, "_"));
  return /^\(\?[a-zA-Z-]*[xuR]|^\\[<>uU]|^\\b\{|^\{.* /.test(token);
}

function unmodelled(pattern: string, syntax: string): Unmodelled {
  return new Unmodelled(
    `regex ${pattern}`,
    "it uses syntax that meshdx cannot evaluate as the proxy's Rust engine does",
    `Check the match by hand, or write it without ${syntax}.`,
  );
}

function compile(pattern: string): CompiledRegex {
  const tokens = regexTokens(pattern);
  if (tokens.some(differsBetweenDialects))
    throw unmodelled(pattern, "extended mode, class set operations and Unicode escapes");
  const reason = tokens.map(refusal).find(Boolean);
  if (reason) return { valid: false, reason };
  let program: () => RE2JS;
  try {
    program = checkedProgram(pattern);
  } catch (error) {
    if (!ERRORS_IN_BOTH_DIALECTS.test(messageOf(error)))
      throw unmodelled(pattern, `what RE2 refuses (${messageOf(error).replace(/^error parsing regexp: /, "")})`);
    return { valid: false, reason: messageOf(error).replace(/^error parsing regexp: |: `.*$/gs, "") };
  }
  const spans = (text: string): boolean => {
    const matcher = program().matcher(text);
    return matcher.find() && matcher.start() === 0 && matcher.end() === text.length;
  };
  return { valid: true, regex: { test: (text) => program().matcher(text).find(), spans } };
}

const compiledPatterns = new Map<string, CompiledRegex>();
const MOST_CACHED = 2000;

/** Compiles a pattern as Rust's regex crate would, in linear time. Throws Unmodelled where the dialects part. */
export function compileRustRegex(pattern: string): CompiledRegex {
  const compiled = compiledPatterns.get(pattern) ?? compile(pattern);
  if (compiledPatterns.size < MOST_CACHED) compiledPatterns.set(pattern, compiled);
  return compiled;
}

export function regexSpans(pattern: string, text: string): boolean {
  const compiled = compileRustRegex(pattern);
  return compiled.valid && compiled.regex.spans(text);
}
