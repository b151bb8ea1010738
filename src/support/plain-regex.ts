import { RE2JS } from "re2js";

/** Literals, dots and simple classes, each repeated or not. Every dialect accepts these, and most routes need no more. */
const PLAIN = /^\^?(?:(?:[\w/:@=,~%.-]|\\[./dw-]|\[\^?(?:a-z|A-Z|0-9|[_/.])+\])[*+?]?){0,500}\$?$/;

/**
 * Throws for a pattern that RE2 refuses. One that is plainly valid is compiled only when it has to match, since most are
 * only checked, and compiling is slow.
 */
export function checkedProgram(pattern: string): () => RE2JS {
  let program = PLAIN.test(pattern) ? undefined : RE2JS.compile(pattern);
  return () => {
    program ??= RE2JS.compile(pattern);
    return program;
  };
}
