import { onceFor } from "../../support/collections.js";
import { type CompiledRegex, compileRustRegex, regexTokens } from "../../support/rust-regex.js";
import { compilePathRegex } from "./profile.js";

const VARIANTS = 12;
/** Ordered so that the variants of a wildcard differ in kind, not only in letter. */
const CHARACTERS = [..."a7/Z-x0_.~f%"];
const OPEN_ENDED_COUNTS = [1, 3, 0, 8];
const MOST_REPEATS = 64;

const fittingIn = onceFor((compiled: CompiledRegex) =>
  CHARACTERS.filter((character) => compiled.valid && compiled.regex.test(character)),
);

function characterFor(token: string, choice: number): string {
  if (token.length === 1 && token !== ".") return token;
  if (/^\\[^\w]$/.test(token)) return token.slice(1);
  const fitting = fittingIn(compileRustRegex(token));
  return fitting[choice % fitting.length] ?? token.replace(/^\[/, "").charAt(0);
}

function repeatsFor(quantifier: string, choice: number): number {
  const [least = 0, most = least] =
    { "*": [0, Infinity], "+": [1, Infinity], "?": [0, 1] }[quantifier] ??
    quantifier
      .slice(1, -1)
      .split(",")
      .map((bound) => (bound === "" ? Infinity : Number(bound)));
  return Math.min(most, least + (OPEN_ENDED_COUNTS[choice % OPEN_ENDED_COUNTS.length] ?? 0), MOST_REPEATS);
}

/** Consumes tokens up to the end of the current group, and returns one text that they match. */
function generate(tokens: string[], variant: number): string {
  const branches = [""];
  for (let token = tokens.shift(); token !== undefined && token !== ")"; token = tokens.shift()) {
    if (token === "|") branches.push("");
    if (/^([|^$]|\\[AzbB]|\(\?[a-zA-Z-]+\))$/.test(token)) continue;
    if (token === "(" && tokens[0] === "?") tokens.splice(0, tokens[1] === ":" ? 2 : tokens.indexOf(">") + 1);
    const group = token.startsWith("(") ? generate(tokens, variant) : undefined;
    const quantifier = /^([*+?]|\{.+\})$/.test(tokens[0] ?? "") ? tokens.shift() : undefined;
    if (quantifier && tokens[0] === "?") tokens.shift();
    const repeats = quantifier ? repeatsFor(quantifier, variant) : 1;
    branches[branches.length - 1] += Array.from(
      { length: repeats },
      (_, index) => group ?? characterFor(token, variant + index),
    ).join("");
  }
  return branches[variant % branches.length] ?? "";
}

const sampled = new WeakMap<CompiledRegex, readonly string[]>();

/**
 * Varied paths that a profile's regex matches. Whether one regex contains another is costly to prove, so shadowing
 * is tested on these: one sample that gets past the earlier routes shows that a route is reachable.
 */
export function samplePaths(pathRegex: string): readonly string[] {
  const compiled = compilePathRegex(pathRegex);
  if (!compiled.valid) return [];
  const known = sampled.get(compiled);
  if (known) return known;
  const tokens = regexTokens(pathRegex.trim());
  const samples = Array.from({ length: VARIANTS }, (_, variant) => generate([...tokens], variant));
  const asPaths = samples.map((sample) => (sample.startsWith("/") ? sample : `/${sample}`));
  const paths = [...new Set(asPaths)].filter((path) => compiled.regex.test(path));
  sampled.set(compiled, paths);
  return paths;
}

/** What every match must start with, up to the first special character. */
export function literalPrefix(pathRegex: string): string {
  return /^\^?((?:[\w/~%:@=,-]|\\[/.-])*)/.exec(pathRegex.trim())?.[1]?.replaceAll("\\", "") ?? "";
}
