import { type Bootstrap, type Cluster, type Messages, marksOf, unpack } from "../../evidence/envoy/messages.js";
import { normalize } from "../../evidence/envoy/normalize.js";
import type { XdsProtocol } from "../../evidence/envoy/subscription.js";
import { isRecord } from "../../support/collections.js";
import { UsageError } from "../../support/errors.js";
import { hostPort } from "../../support/ip.js";
import { readDocuments } from "./documents.js";
import type { PemSource, TlsSources } from "./source-tls.js";

/** How a bootstrap's Envoy reaches its control plane. */
export interface Dialling {
  /** Absent for a Unix socket, and where the bootstrap does not say. */
  address?: string;
  isSocket: boolean;
  protocol: XdsProtocol;
  ads: boolean;
  tls?: TlsSources;
  token?: string;
}

/** Not redacted, since its node and its keys are sent on. */
export async function readBootstrap(path: string): Promise<Bootstrap> {
  const help = `Run meshdx xds lint on it, or pass --xds and --node-id in its place.`;
  const [document, second] = await readDocuments(path);
  if (second) throw new UsageError(`${path} holds more than one document, and a bootstrap is one.`, help);
  const bootstrap = isRecord(document?.value) ? normalize("envoy.config.bootstrap.v3.Bootstrap", document.value) : {};
  if (!bootstrap.node && !bootstrap.dynamic_resources)
    throw new UsageError(`${path} is not a bootstrap for xDS: it has neither node nor dynamic_resources.`, help);
  const [field, needs] = Object.entries(marksOf(bootstrap.node ?? {})["@invalid"] ?? {})[0] ?? [];
  if (field) throw new UsageError(`${path}:${document?.lineOf(["node", field])}: node.${field} needs ${needs}.`, help);
  return bootstrap;
}

function tlsSources({ transport_socket }: Cluster, where: string): TlsSources | undefined {
  const tls = unpack(transport_socket?.typed_config, "envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext");
  if (!tls) return undefined;
  const pem = (source: Messages["envoy.config.core.v3.DataSource"] | undefined): PemSource | undefined => {
    const text = source?.inline_string ?? (source?.inline_bytes && atob(source.inline_bytes));
    return source?.filename ? { file: source.filename } : text ? { text, where } : undefined;
  };
  const common = tls.common_tls_context;
  const validation = common?.validation_context ?? common?.combined_validation_context?.default_validation_context;
  const typed = validation?.match_typed_subject_alt_names?.flatMap(({ matcher }) => matcher ?? []);
  return {
    serverName: tls.sni,
    ca: pem(validation?.trusted_ca),
    cert: pem(common?.tls_certificates?.[0]?.certificate_chain),
    key: pem(common?.tls_certificates?.[0]?.private_key),
    // With its own roots, Envoy checks only the names that it is told to.
    altNames: validation?.trusted_ca && (typed ?? validation.match_subject_alt_names ?? []),
  };
}

export function diallingOf({ dynamic_resources: dynamic, static_resources }: Bootstrap, path: string): Dialling {
  const own = dynamic?.cds_config?.api_config_source ?? dynamic?.lds_config?.api_config_source;
  const { api_type = "GRPC", grpc_services: [service] = [], cluster_names = [] } = dynamic?.ads_config ?? own ?? {};
  const name = service?.envoy_grpc?.cluster_name ?? cluster_names[0];
  const cluster = static_resources?.clusters?.find((each) => each.name === name);
  const { socket_address: socket, pipe } =
    cluster?.load_assignment?.endpoints?.[0]?.lb_endpoints?.[0]?.endpoint?.address ?? {};
  const target = service?.google_grpc?.target_uri?.replace(/^dns:\/*/, "");
  const authorization = service?.initial_metadata?.find(({ key }) => key?.toLowerCase() === "authorization")?.value;
  return {
    address:
      socket?.address && socket.port_value
        ? hostPort(socket.address, socket.port_value)
        : /^[^/]+:\d+$/.exec(target ?? "")?.[0],
    isSocket: pipe !== undefined || target?.startsWith("unix") === true,
    protocol: api_type === "REST" ? "rest" : String(api_type).includes("DELTA") ? "delta" : "sotw",
    ads: dynamic?.ads_config !== undefined || own === undefined,
    tls: cluster && tlsSources(cluster, path),
    token: /^Bearer ([\w.~+/=-]+)$/.exec(authorization ?? "")?.[1],
  };
}
