import { type Cluster, contentOf, type Messages, unpack } from "../../../evidence/envoy/messages.js";

export const HTTP_OPTIONS = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions";

/** STATIC, EDS and so on, also where cluster_type says it. For another extension its package, such as "aggregate". */
export function discoveryOf({ type = "STATIC", cluster_type: custom }: Cluster): string {
  // An enum keeps a number that has no name.
  if (!custom) return String(type);
  const dns = unpack(custom.typed_config, "envoy.extensions.clusters.dns.v3.DnsCluster");
  if (dns) return dns.all_addresses_in_single_endpoint ? "LOGICAL_DNS" : "STRICT_DNS";
  const [, byType] = /^envoy\.extensions\.clusters\.(\w+)/.exec(contentOf(custom.typed_config).type) ?? [];
  const [, builtIn, byName] = /^envoy\.(?:cluster\.(\w+)|clusters\.(\w+))$/.exec(custom.name ?? "") ?? [];
  return byType === "original_dst" ? "ORIGINAL_DST" : (byType ?? builtIn?.toUpperCase() ?? byName ?? "");
}

export function httpOptionsOf(cluster: Cluster): Messages[typeof HTTP_OPTIONS] | undefined {
  return unpack(cluster.typed_extension_protocol_options?.[HTTP_OPTIONS], HTTP_OPTIONS);
}

export function speaksHttp2(cluster: Cluster): boolean {
  const options = httpOptionsOf(cluster);
  if (!options) return cluster.http2_protocol_options !== undefined;
  const { explicit_http_config: explicit, use_downstream_protocol_config: downstream, auto_config: auto } = options;
  return Boolean(auto ?? (explicit ?? downstream)?.http2_protocol_options);
}
