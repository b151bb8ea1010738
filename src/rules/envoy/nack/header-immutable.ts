import type { FieldPath } from "../../../evidence/envoy/messages.js";
import { defineConfigRule, parentType } from "../config-rule.js";
import { isHeaderParsed } from "../header-owners.js";
import { quoted } from "../wording.js";

export const headerImmutable = defineConfigRule({
  id: "envoy/header-immutable",
  axis: "nack",
  stage: "route",
  page: {
    title: "A route adds or removes the host or a pseudo-header",
    cause:
      "Envoy does not let a list of headers to add or remove name host, or a header that starts with a colon, such as :path or :authority.",
    fix: "Use the route's host_rewrite_literal, prefix_rewrite or regex_rewrite.",
  },
  watch(scan) {
    const check = (name: string, verb: string, path: FieldPath): void => {
      if (name.startsWith(":") || name.toLowerCase() === "host")
        scan.reject(
          path,
          `the header ${quoted(name)} cannot be ${verb}`,
          "Remove this entry. A route changes the host with host_rewrite_literal, and the path with prefix_rewrite.",
        );
    };
    const removals = (
      owner: Partial<Record<`${"request" | "response"}_headers_to_remove`, string[]>>,
      path: FieldPath,
    ): void => {
      for (const field of ["request_headers_to_remove", "response_headers_to_remove"] as const)
        for (const [index, name] of (owner[field] ?? []).entries()) check(name, "removed", [...path, field, index]);
    };
    return {
      "envoy.config.core.v3.HeaderValueOption": ({ header }, path) => {
        if (isHeaderParsed(parentType(scan))) check(header?.key ?? "", "set", [...path, "header", "key"]);
      },
      "envoy.config.route.v3.RouteConfiguration": removals,
      "envoy.config.route.v3.VirtualHost": removals,
      "envoy.config.route.v3.Route": removals,
      "envoy.config.route.v3.WeightedCluster.ClusterWeight": removals,
      "envoy.config.core.v3.HealthCheck.HttpHealthCheck": removals,
    };
  },
});
