import { type Cluster, contentOf, durationMs, marksOf, unpack } from "../../../evidence/envoy/messages.js";
import { discoveryOf, HTTP_OPTIONS, httpOptionsOf } from "../../../mesh/envoy/validate/clusters.js";
import { defineConfigRule, type Refuse, refuser } from "../config-rule.js";

const FORWARD_PROXY = "envoy.extensions.clusters.dynamic_forward_proxy.v3.ClusterConfig";

function checkDiscovery(cluster: Cluster, refuse: Refuse): void {
  const { eds_cluster_config: eds, load_assignment: assignment, dns_failure_refresh_rate: backOff } = cluster;
  const discovery = discoveryOf(cluster);
  refuse(
    discovery === "EDS" && !eds?.eds_config && !eds?.service_name?.startsWith("xdstp:"),
    eds ? ["eds_cluster_config", "eds_config"] : "eds_cluster_config",
    "an EDS cluster does not say where its endpoints come from",
    "Write eds_cluster_config: {eds_config: {ads: {}}}, or name another source there.",
  );
  refuse(
    eds && discovery !== "EDS",
    "eds_cluster_config",
    "only an EDS cluster takes eds_cluster_config",
    "Set type: EDS, or remove it.",
  );
  refuse(
    discovery === "" && !contentOf(cluster.cluster_type?.typed_config).type,
    "cluster_type",
    "cluster_type has neither a typed_config nor the name of one of Envoy's types",
    'Add typed_config with its "@type", or write type in place of cluster_type.',
  );
  const localities = assignment?.endpoints ?? [];
  refuse(
    discovery === "LOGICAL_DNS" && (localities.length !== 1 || localities[0]?.lb_endpoints?.length !== 1),
    "load_assignment",
    "a LOGICAL_DNS cluster needs exactly one endpoint",
    "List one, or use STRICT_DNS for several.",
  );
  refuse(
    discovery === "ORIGINAL_DST" && assignment,
    "load_assignment",
    "an ORIGINAL_DST cluster takes no endpoints",
    "Remove load_assignment.",
  );
  refuse(
    discovery.endsWith("_DNS") && durationMs(backOff?.max_interval ?? "") < durationMs(backOff?.base_interval ?? ""),
    ["dns_failure_refresh_rate", "max_interval"],
    "max_interval is less than base_interval",
    "Raise it.",
  );
}

function checkProtocol(cluster: Cluster, refuse: Refuse): void {
  const options = httpOptionsOf(cluster);
  const inOptions = ["typed_extension_protocol_options", HTTP_OPTIONS];
  const socket = contentOf(cluster.transport_socket?.typed_config).type;
  refuse(
    cluster.http_protocol_options && cluster.http2_protocol_options && !cluster.protocol_selection && !options,
    "http2_protocol_options",
    "the cluster has options for both HTTP/1.1 and HTTP/2",
    "Keep one, or set protocol_selection: USE_DOWNSTREAM_PROTOCOL.",
  );
  refuse(
    options?.auto_config && (!cluster.transport_socket || socket.endsWith(".RawBuffer")),
    [...inOptions, "auto_config"],
    "auto_config picks the protocol by ALPN, and the cluster has no TLS",
    "Add a TLS transport_socket, or use explicit_http_config.",
  );
  refuse(
    options?.explicit_http_config?.http3_protocol_options && !/\.(Quic|Http11Proxy)UpstreamTransport$/.test(socket),
    [...inOptions, "explicit_http_config"],
    "HTTP/3 needs the QUIC transport socket",
    "Give the cluster a transport_socket of the type QuicUpstreamTransport.",
  );
  refuse(
    cluster.max_requests_per_connection !== undefined &&
      (options ?? cluster).common_http_protocol_options?.max_requests_per_connection !== undefined,
    "max_requests_per_connection",
    "max_requests_per_connection is set twice",
    "Keep the one in common_http_protocol_options.",
  );
  const forward = unpack(cluster.cluster_type?.typed_config, FORWARD_PROXY);
  const upstream = (options ?? cluster).upstream_http_protocol_options;
  refuse(
    forward &&
      !forward.allow_insecure_cluster_options &&
      (options || upstream) &&
      !(upstream?.auto_sni && upstream.auto_san_validation),
    "cluster_type",
    "a forward proxy's protocol options must set auto_sni and auto_san_validation",
    "Set both in upstream_http_protocol_options.",
  );
}

export const clusterInvalid = defineConfigRule({
  id: "envoy/cluster-invalid",
  axis: "nack",
  stage: "endpoints",
  page: {
    title: "A cluster's type, endpoints and protocol do not fit together",
    cause:
      "Envoy checks a cluster as it builds it. EDS needs a source, LOGICAL_DNS exactly one endpoint, and ORIGINAL_DST none. ALPN needs TLS, and HTTP/3 needs QUIC.",
    fix: "Change the field that the finding names.",
  },
  watch: (scan) => ({
    "envoy.config.cluster.v3.Cluster": (cluster, path) => {
      // What was dropped for its form would be missed here, and is reported already.
      if (marksOf(cluster)["@invalid"]) return;
      checkDiscovery(cluster, refuser(scan, path));
      checkProtocol(cluster, refuser(scan, path));
    },
    "envoy.config.endpoint.v3.ClusterLoadAssignment.Policy": ({ drop_overloads = [] }, path) => {
      if (drop_overloads.length > 1)
        scan.reject([...path, "drop_overloads"], "Envoy takes only one category of drops", "Keep one.");
    },
  }),
});
