import { durationMs, type FieldPath, type Messages } from "../../evidence/envoy/messages.js";
import type { Visitors } from "../../evidence/envoy/walk.js";
import { repeats } from "../../mesh/envoy/validate/repeats.js";
import { parentType, refuser, type Scan } from "./config-rule.js";

const NETWORK = "envoy.extensions.filters.network";
const LEAST_FILL_MS = 50;

/** What envoy/filter-invalid knows of network filters, and of messages that both kinds of filter use. */
export function networkFilterChecks(scan: Scan): Visitors {
  const checkHeaderRule = (
    { header }: Pick<Messages["envoy.config.rbac.v3.Principal"], "header">,
    path: FieldPath,
  ): void => {
    if (header && scan.ancestors.some(({ type }) => type.name === `${NETWORK}.rbac.v3.RBAC`))
      scan.reject([...path, "header"], "network RBAC cannot match on a header", "Use the HTTP RBAC filter.");
  };
  return {
    [`${NETWORK}.http_connection_manager.v3.HttpConnectionManager` as const]: (manager, path) => {
      const refuse = refuser(scan, path);
      refuse(
        manager.strip_any_host_port && manager.strip_matching_host_port,
        "strip_matching_host_port",
        "there are two ways to strip the host's port",
        "Keep this one or strip_any_host_port.",
      );
      for (const field of ["use_remote_address", "xff_num_trusted_hops"] as const)
        refuse(
          manager.original_ip_detection_extensions && manager[field],
          field,
          `${field} cannot stand beside original_ip_detection_extensions`,
          "Keep one of the two.",
        );
      for (const [index] of repeats(
        (manager.upgrade_configs ?? []).map(({ upgrade_type = "" }) => upgrade_type.toLowerCase()),
      ))
        refuse(true, ["upgrade_configs", index], "one upgrade type is listed twice", "Remove one.");
    },
    [`${NETWORK}.redis_proxy.v3.RedisProxy` as const]: ({ prefix_routes: routes }, path) => {
      if (!routes?.routes && !routes?.catch_all_route)
        scan.reject([...path, "prefix_routes"], "the Redis proxy has no route", "Add prefix_routes.catch_all_route.");
    },
    "envoy.type.v3.TokenBucket": ({ fill_interval: interval = "" }, path) => {
      if (durationMs(interval) < LEAST_FILL_MS && parentType(scan).endsWith(".LocalRateLimit"))
        scan.reject(
          [...path, "fill_interval"],
          `a token bucket fills at most every ${LEAST_FILL_MS}ms`,
          "Write 0.05s or more, with more tokens_per_fill.",
        );
    },
    "envoy.config.rbac.v3.Principal": checkHeaderRule,
    "envoy.config.rbac.v3.Permission": (permission, path) => {
      checkHeaderRule(permission, path);
      const { start = 0, end = 0 } = permission.destination_port_range ?? { end: 1 };
      if (start < 0 || start >= end || end > 65_536)
        scan.reject(
          [...path, "destination_port_range"],
          "a range of ports needs 0 <= start < end <= 65536",
          "The end is excluded: raise it by one.",
        );
    },
    "envoy.config.trace.v3.ZipkinConfig": ({ collector_endpoint_version: version }, path) => {
      if (!version)
        scan.reject(
          [...path, "collector_endpoint_version"],
          "Zipkin's default API version is retired",
          "Write collector_endpoint_version: HTTP_JSON.",
        );
    },
  };
}
