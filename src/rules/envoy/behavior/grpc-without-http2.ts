import { HTTP_OPTIONS, httpOptionsOf, speaksHttp2 } from "../../../mesh/envoy/validate/clusters.js";
import { defineConfigRule } from "../config-rule.js";
import { quoted } from "../wording.js";

export const grpcWithoutHttp2 = defineConfigRule({
  id: "envoy/grpc-without-http2",
  axis: "behavior",
  stage: "endpoints",
  page: {
    title: "A gRPC service is behind a cluster that speaks HTTP/1.1",
    cause:
      "A cluster speaks HTTP/1.1 unless it is told otherwise. Envoy accepts one as an xDS server or as a filter's gRPC service, and every call then fails.",
    fix: "Give the cluster HttpProtocolOptions with explicit_http_config.http2_protocol_options.",
  },
  watch: (scan) => ({
    "envoy.config.core.v3.GrpcService.EnvoyGrpc": ({ cluster_name: name = "" }, path) => {
      const resource = scan.config.find("cds", name);
      if (!resource || speaksHttp2(resource.body)) return;
      const options = httpOptionsOf(resource.body);
      if (options?.explicit_http_config?.http3_protocol_options || options?.use_downstream_protocol_config) return;
      // A proxy in front of the server could still translate, so this is no error.
      scan.report(
        "inert",
        [...path, "cluster_name"],
        `A gRPC server refuses these calls: cluster ${quoted(name)} speaks HTTP/1.1.`,
        `In that cluster's typed_extension_protocol_options, set explicit_http_config: {http2_protocol_options: {}} under ${HTTP_OPTIONS}.`,
      );
    },
  }),
});
