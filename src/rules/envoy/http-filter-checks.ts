import type { Messages } from "../../evidence/envoy/messages.js";
import type { Visitors } from "../../evidence/envoy/walk.js";
import { refuser, type Scan } from "./config-rule.js";
import { quoted } from "./wording.js";

const HTTP = "envoy.extensions.filters.http";
const JWT = `${HTTP}.jwt_authn.v3` as const;

/** What envoy/filter-invalid knows of HTTP filters. */
export function httpFilterChecks(scan: Scan): Visitors {
  const jwtFilter = (): Messages[`${typeof JWT}.JwtAuthentication`] =>
    scan.ancestors.findLast(({ type }) => type.name === `${JWT}.JwtAuthentication`)?.message ?? {};
  return {
    [`${JWT}.JwtRequirement` as const]: ({ provider_name, provider_and_audiences: withAudiences }, path) => {
      const name = provider_name ?? withAudiences?.provider_name;
      if (name !== undefined && !Object.hasOwn(jwtFilter().providers ?? {}, name))
        scan.reject(
          [...path, ...(withAudiences ? ["provider_and_audiences"] : []), "provider_name"],
          `the JWT filter has no provider ${quoted(name)}`,
          "Add it to providers, or correct the name.",
        );
    },
    [`${JWT}.RequirementRule` as const]: ({ requirement_name: name }, path) => {
      if (name && !Object.hasOwn(jwtFilter().requirement_map ?? {}, name))
        scan.reject(
          [...path, "requirement_name"],
          `the JWT filter has no requirement ${quoted(name)}`,
          "Add it to requirement_map, or correct the name.",
        );
    },
    [`${HTTP}.local_ratelimit.v3.LocalRateLimit` as const]: ({ token_bucket }, path) => {
      if (!token_bucket && path.includes("typed_per_filter_config"))
        scan.reject([...path, "token_bucket"], "a route's local rate limit has no token bucket", "Add token_bucket.");
    },
    [`${HTTP}.lua.v3.Lua` as const]: ({ inline_code, default_source_code }, path) => {
      if (inline_code && default_source_code)
        scan.reject([...path, "inline_code"], "the Lua filter has two default scripts", "Keep default_source_code.");
    },
    [`${HTTP}.health_check.v3.HealthCheck` as const]: ({ pass_through_mode, cache_time = "0s" }, path) => {
      if (!pass_through_mode && cache_time !== "0s")
        scan.reject([...path, "cache_time"], "only a check that is passed through can be cached", "Remove cache_time.");
    },
    [`${HTTP}.ext_proc.v3.ExternalProcessor` as const]: ({ grpc_service, http_service }, path) => {
      if (!grpc_service === !http_service)
        scan.reject(path, "ext_proc needs either grpc_service or http_service", "Set exactly one of them.");
    },
    [`${HTTP}.header_to_metadata.v3.Config.Rule` as const]: (rule, path) => {
      const refuse = refuser(scan, path);
      refuse(!rule.header === !rule.cookie, [], "a rule needs either header or cookie", "Set exactly one of them.");
      refuse(
        !rule.on_header_present && !rule.on_header_missing,
        [],
        "a rule does nothing",
        "Add on_header_present or on_header_missing.",
      );
      refuse(
        rule.on_header_missing && !rule.on_header_missing.value,
        "on_header_missing",
        "on_header_missing has no value",
        "Add one.",
      );
    },
  };
}
