import { speaksHttp2 } from "../../../mesh/envoy/validate/clusters.js";
import { defineConfigRule, refuser } from "../config-rule.js";

export const healthCheckInvalid = defineConfigRule({
  id: "envoy/health-check-invalid",
  axis: "nack",
  stage: "endpoints",
  page: {
    title: "A cluster's health check cannot be built",
    cause:
      "A gRPC check needs a cluster that speaks HTTP/2. A payload's text is hexadecimal. A range of statuses includes its start and excludes its end, within 100 to 600. Several checks each need a name.",
    fix: "Change the field that the finding names.",
  },
  watch: (scan) => ({
    "envoy.config.cluster.v3.Cluster": (cluster, path) => {
      const { health_checks: checks = [] } = cluster;
      for (const [index, check] of checks.entries()) {
        const refuse = refuser(scan, [...path, "health_checks", index]);
        refuse(
          checks.length > 1 && !check.name,
          "name",
          "each of several health checks needs a name",
          "Name it. An older Envoy takes only one check.",
        );
        refuse(
          check.grpc_health_check && !speaksHttp2(cluster),
          "grpc_health_check",
          "a gRPC health check needs a cluster that speaks HTTP/2",
          "Set explicit_http_config.http2_protocol_options in the cluster's HttpProtocolOptions.",
        );
      }
    },
    "envoy.config.core.v3.HealthCheck.Payload": ({ text }, path) => {
      if (text && (text.length % 2 === 1 || /[^\da-f]/i.test(text)))
        scan.reject([...path, "text"], "a payload's text is not hexadecimal", "Write two hex digits for each byte.");
    },
    "envoy.config.core.v3.HealthCheck.HttpHealthCheck": (check, path) => {
      for (const field of ["expected_statuses", "retriable_statuses"] as const) {
        for (const [index, range] of (check[field] ?? []).entries()) {
          const [start, end] = [Number(range.start ?? 0), Number(range.end ?? 0)];
          if (start < 100 || start >= end || end > 600)
            scan.reject(
              [...path, field, index],
              "a range of statuses needs 100 <= start < end <= 600",
              "The end is excluded: for 200 alone, write start: 200 and end: 201.",
            );
        }
      }
    },
  }),
});
