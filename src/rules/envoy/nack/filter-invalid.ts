import { defineConfigRule } from "../config-rule.js";
import { httpFilterChecks } from "../http-filter-checks.js";
import { networkFilterChecks } from "../network-filter-checks.js";

export const filterInvalid = defineConfigRule({
  id: "envoy/filter-invalid",
  axis: "nack",
  stage: "caller",
  page: {
    title: "A filter's settings do not fit together",
    cause:
      "Many filters check more than the API's constraints when Envoy builds them. This rule knows those of the connection manager, RBAC, JWT, local rate limits, Lua, ext_proc, Redis and a few more.",
    fix: "Change the field that the finding names.",
  },
  watch: (scan) => ({ ...networkFilterChecks(scan), ...httpFilterChecks(scan) }),
});
