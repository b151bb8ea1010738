import type { RE2JS } from "re2js";
import { messageOf, Unmodelled } from "./errors.js";
import { checkedProgram } from "./plain-regex.js";

export type CompiledRe2 = { valid: true; regex: RE2JS } | { valid: false; reason: string };

const compiledPatterns = new Map<string, CompiledRe2>();
const MOST_CACHED = 2000;

function compile(pattern: string): CompiledRe2 {
  // \C, any one byte, is valid in Envoy's RE2 and absent from this port of it. On ASCII the two read alike.
  const portable = pattern.replace(/\\./gs, (sequence) => (sequence === "\\C" ? "(?s:.)" : sequence));
  try {
    const program = checkedProgram(portable);
    return {
      valid: true,
      get regex() {
        return program();
      },
    };
  } catch (error) {
    return { valid: false, reason: messageOf(error).replace(/^error parsing regexp: /, "") };
  }
}

/** Compiles a pattern as Envoy and Go do. */
export function compileRe2(pattern: string): CompiledRe2 {
  const compiled = compiledPatterns.get(pattern) ?? compile(pattern);
  if (compiledPatterns.size < MOST_CACHED) compiledPatterns.set(pattern, compiled);
  return compiled;
}

/** For a pattern that a proxy has accepted: if it does not compile here, the step is unknown. */
export function acceptedRe2(pattern: string): RE2JS {
  const compiled = compileRe2(pattern);
  if (compiled.valid) return compiled.regex;
  throw new Unmodelled(`regex ${pattern}`, `it does not compile here: ${compiled.reason}`, "Check the match by hand.");
}
