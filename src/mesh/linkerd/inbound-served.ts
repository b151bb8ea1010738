import type * as api from "../../../schema/generated/inbound_pb.js";
import type { IPNetwork } from "../../../schema/generated/net_pb.js";
import { POLICY_GROUP } from "../../evidence/linkerd/resources.js";
import type { Authorization, InboundPolicy, InboundRoute, RateLimit } from "./inbound.js";
import { readFilter, readHost, readIp, readMatch, readMetadata, unknownChoice } from "./wire.js";

const readCidr = (network: IPNetwork | undefined): string => `${readIp(network?.ip)}/${network?.prefixLen ?? 0}`;

function readClients(authentication: api.Authn | undefined): Authorization["clients"] {
  const permit = authentication?.permit;
  if (permit?.case === "unauthenticated") return "anyone";
  const clients = permit?.value?.clients;
  if (clients?.case === undefined) throw unknownChoice("authentication");
  if (clients.case === "unauthenticated") return ["*"];
  const { identities, suffixes } = clients.value;
  return [...identities.map(({ name }) => name), ...suffixes.map(({ parts }) => ["*", ...parts].join("."))];
}

function readAuthorization({ metadata, networks, authentication }: api.Authz, namespace: string): Authorization {
  return {
    ...readMetadata(metadata, namespace),
    networks: networks.map(({ net, except }) => ({ cidr: readCidr(net), except: except.map(readCidr) })),
    clients: readClients(authentication),
  };
}

function readRoute(route: api.HttpRoute | api.GrpcRoute, namespace: string): InboundRoute {
  return {
    ...readMetadata(route.metadata, namespace),
    hosts: route.hosts.map(readHost),
    rules: route.rules.map(({ matches, filters }) => ({
      matches: matches.map(readMatch),
      filters: filters.map(readFilter),
    })),
    authorizations: route.authorizations.map((authorization) => readAuthorization(authorization, namespace)),
  };
}

function readRateLimit(limit: api.HttpLocalRateLimit | undefined, namespace: string): RateLimit | undefined {
  const { source } = readMetadata(limit?.metadata, namespace);
  if (!limit || !source) return undefined;
  return {
    source,
    total: limit.total?.requestsPerSecond,
    perIdentity: limit.identity?.requestsPerSecond,
    overrides: limit.overrides.map((override) => ({
      limit: override.limit?.requestsPerSecond ?? 0,
      identities: override.clients?.identities.map(({ name }) => name) ?? [],
    })),
  };
}

/** `namespace` is the pod's: the API leaves it out of every reference. */
export function readInboundPolicy({ protocol, authorizations, labels }: api.Server, namespace: string): InboundPolicy {
  const kind = protocol?.kind;
  if (kind?.case === undefined) throw unknownChoice("protocol");
  const { value } = kind;
  const routes: (api.HttpRoute | api.GrpcRoute)[] =
    "httpRoutes" in value ? value.httpRoutes : "routes" in value ? value.routes : [];
  const limit =
    kind.case === "detect"
      ? kind.value.httpLocalRateLimit
      : kind.case === "http1" || kind.case === "http2"
        ? kind.value.localRateLimit
        : undefined;
  const name = labels.name ?? "";
  return {
    name,
    server: labels.kind === "server" ? { kind: "Server", group: POLICY_GROUP, namespace, name } : undefined,
    protocol: kind.case,
    authorizations: authorizations.map((authorization) => readAuthorization(authorization, namespace)),
    routes: routes.map((route) => readRoute(route, namespace)),
    rateLimit: readRateLimit(limit, namespace),
  };
}
