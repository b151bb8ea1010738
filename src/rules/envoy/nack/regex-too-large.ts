import { programSize, programSizeLimit } from "../../../mesh/envoy/validate/regex-size.js";
import { compileRe2 } from "../../../support/re2.js";
import { defineConfigRule } from "../config-rule.js";

const HELP = "Shorten or split the regex, or raise re2.max_program_size.error_level in the proxy's runtime.";

export const regexTooLarge = defineConfigRule({
  id: "envoy/regex-too-large",
  axis: "nack",
  stage: "route",
  page: {
    title: "A regex is over Envoy's size limit",
    cause:
      "Envoy rejects a regex whose compiled program is larger than the runtime setting re2.max_program_size.error_level: 100 by default, and 32768 in Istio. The size is estimated, so this is an error only when the bootstrap fixes the limit and the regex is surely over it. Otherwise it is a warning.",
    fix: "Shorten the regex or split it, or raise the limit in the bootstrap's layered_runtime.",
  },
  watch(scan) {
    const usual = programSizeLimit(scan.config);
    return {
      "envoy.type.matcher.v3.RegexMatcher": ({ regex = "", google_re2 }, at) => {
        const compiled = compileRe2(regex);
        if (!compiled.valid || scan.isDumped) return;
        const own = google_re2?.max_program_size;
        const { limit, isCertain } = own === undefined ? usual : { limit: own, isCertain: true };
        const { least, likely } = programSize(regex, compiled.regex);
        const [path, problem] = [[...at, "regex"], `the regex compiles to about ${likely} instructions`];
        if (isCertain && least > limit) scan.reject(path, `${problem}, and the limit is ${limit}`, HELP);
        else if (likely > limit)
          scan.report(
            "later",
            path,
            `Envoy may reject this: ${problem}, and the limit is ${limit} unless its runtime raises it.`,
            HELP,
          );
      },
    };
  },
});
