import { X509Certificate } from "node:crypto";
import { type Cluster, contentOf, marksOf, type Route, type Secret } from "../../evidence/envoy/messages.js";
import { referencesOf } from "../../evidence/envoy/references.js";
import type { Resource, XdsType } from "../../evidence/envoy/resources.js";
import { unique } from "../../support/collections.js";
import { listOf } from "../../support/text.js";
import {
  actionLabel,
  addressLabel,
  clusterKind,
  endpointRows,
  extensionLabel,
  matchLabel,
  sizeLabel,
} from "./get-labels.js";

export type Row = (string | number | undefined)[];

const referred = (resource: Resource, type: XdsType): string =>
  listOf(
    unique(
      referencesOf(resource).flatMap((each) => (each.type === type && each.use !== "side-call" ? [each.name] : [])),
    ),
    3,
  );

function destinationOf(route: Route): string | undefined {
  const weighted = route.route?.weighted_clusters?.clusters;
  const legs = weighted?.map(({ name, cluster_header, weight = 0 }) => `${name ?? cluster_header} (weight ${weight})`);
  return actionLabel(route) ?? route.route?.cluster ?? legs?.join(", ");
}

function tlsOf({ transport_socket, transport_socket_matches = [] }: Cluster): string {
  const isTls = (socket: Cluster["transport_socket"]): boolean => /Tls|Quic/.test(JSON.stringify(socket ?? {}));
  const matches = transport_socket_matches.map((match) => isTls(match.transport_socket));
  return matches.includes(!isTls(transport_socket)) ? "by endpoint" : isTls(transport_socket) ? "yes" : "no";
}

function secretRow({ tls_certificate, validation_context, ...rest }: Secret): Row {
  const {
    inline_string,
    inline_bytes = "",
    filename,
  } = tls_certificate?.certificate_chain ?? validation_context?.trusted_ca ?? {};
  const kind = tls_certificate
    ? "certificate"
    : validation_context
      ? "roots"
      : Object.keys(rest).find((key) => key !== "name");
  try {
    const { subjectAltName, subject, validTo } = new X509Certificate(
      inline_string ?? Buffer.from(inline_bytes, "base64"),
    );
    return [
      kind,
      subjectAltName ?? subject?.replaceAll("\n", ", "),
      new Date(validTo).toISOString().replace(".000", ""),
    ];
  } catch {
    return [kind, filename ? `in ${filename}` : inline_string || inline_bytes ? "not a certificate" : undefined];
  }
}

const TABLES: { [T in XdsType]: { head: string; rows(resource: Resource<T>): Row[] } } = {
  lds: {
    head: "LISTENER,ADDRESS,CHAINS,ROUTE TABLES,CLUSTERS",
    rows: (listener) => {
      const { address, filter_chains = [], default_filter_chain } = listener.body;
      const chains = filter_chains.length + (default_filter_chain ? 1 : 0);
      return [[addressLabel(address), chains, referred(listener, "rds"), referred(listener, "cds")]];
    },
  },
  rds: {
    head: "ROUTE TABLE,DOMAINS,MATCH,TO",
    rows: ({ body: { virtual_hosts = [] } }) =>
      virtual_hosts.flatMap(({ domains = [], routes, matcher }) => {
        const shown = domains.length > 1 ? `${domains[0]} +${domains.length - 1}` : domains[0];
        if (!routes) return [[shown, matcher ? "by a matcher tree" : "no routes"]];
        return routes.map((route) => [shown, matchLabel(route), destinationOf(route)]);
      }),
  },
  cds: {
    head: "CLUSTER,TYPE,BALANCER,TLS,ENDPOINTS",
    rows: (cluster) => {
      const { body, name } = cluster;
      const set = referred(cluster, "eds");
      const inline = listOf(
        endpointRows(body.load_assignment).map(({ address }) => address),
        3,
      );
      const balancer = body.load_balancing_policy?.policies?.[0]?.typed_extension_config?.typed_config;
      return [
        [
          clusterKind(body),
          balancer ? extensionLabel(balancer) : (body.lb_policy ?? "ROUND_ROBIN"),
          tlsOf(body),
          set === "" ? inline || referred(cluster, "cds") : set === name ? "by EDS" : `by EDS, as ${set}`,
        ],
      ];
    },
  },
  eds: {
    head: "CLUSTER,ENDPOINT,HEALTH,WEIGHT,PRIORITY,LOCALITY,LOCALITY WEIGHT",
    rows: ({ body }) =>
      endpointRows(body).map((row) => [
        row.address,
        row.health,
        row.weight,
        row.priority,
        row.locality,
        row.localityWeight,
      ]),
  },
  sds: { head: "SECRET,KIND,FOR,EXPIRES", rows: ({ body }) => [secretRow(body)] },
  ecds: {
    head: "FILTER CONFIG,TYPE",
    rows: ({ body: { typed_config = {} } }) => {
      const { "@size": size } = marksOf(typed_config);
      return [[`${contentOf(typed_config).type}${size === undefined ? "" : ` (not decoded, ${sizeLabel(size)})`}`]];
    },
  },
};

/** A head, and then rows that each start with a resource's name. */
export function tableOf<T extends XdsType>(type: T, resources: readonly Resource<T>[]): Row[] {
  const { head, rows } = TABLES[type];
  const body = resources.flatMap((resource) => {
    const own = rows(resource);
    return (own.length > 0 ? own : [["(empty)"]]).map((row) => [resource.name, ...row]);
  });
  return [head.split(","), ...body];
}
