import type { FieldPath } from "../../../evidence/envoy/messages.js";
import { compileRe2 } from "../../../support/re2.js";
import { defineConfigRule } from "../config-rule.js";

export const regexInvalid = defineConfigRule({
  id: "envoy/regex-invalid",
  axis: "nack",
  stage: "route",
  page: {
    title: "A regex is not valid RE2",
    cause:
      "Envoy compiles regexes with RE2, which has no lookahead, lookbehind or backreferences. Its rejection quotes the operator, and names no field.",
    fix: "Rewrite the regex. To exclude something, match it in an earlier route or use invert_match.",
  },
  watch(scan) {
    const check = ({ regex }: { regex?: string }, path: FieldPath): void => {
      const compiled = regex === undefined ? undefined : compileRe2(regex);
      if (compiled && !compiled.valid)
        scan.reject(
          [...path, "regex"],
          `the regex is not valid RE2 (${compiled.reason.slice(0, 120)})`,
          "Rewrite it. RE2 has no lookahead, lookbehind or backreferences, and any text is .* and not *.",
        );
    };
    return { "envoy.type.matcher.v3.RegexMatcher": check, "xds.type.matcher.v3.RegexMatcher": check };
  },
});
