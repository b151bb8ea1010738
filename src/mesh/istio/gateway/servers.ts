import { together } from "../../../evidence/attempt.js";
import { derived, type Evidence } from "../../../evidence/evidence.js";
import { API_GATEWAYS, type ApiGateway, GATEWAY_GROUP, type ListenerSpec } from "../../../evidence/gateway-api.js";
import type { Gateway, GatewayServer } from "../../../evidence/istio/objects.js";
import { GATEWAYS } from "../../../evidence/istio/resources.js";
import type { Condition } from "../../../evidence/kube-objects.js";
import { onceFor } from "../../../support/collections.js";
import { groupOf, oldestFirst } from "../../kube/refs.js";
import type { Call } from "../call.js";
import { isOfRevision, namespaceOf, visible } from "../declared.js";

// Istio's Gateways and Gateway API's in one form, as istiod has them after its own conversion.

export type AnyGateway = Gateway | ApiGateway;

export const isApiGateway = (gateway: AnyGateway): gateway is ApiGateway => groupOf(gateway) === GATEWAY_GROUP;

/** A server of an Istio Gateway, or a listener of a Gateway API one. */
export interface Server {
  gateway: AnyGateway;
  /** As in spec.servers[0]. */
  field: string;
  port: number;
  protocol: string;
  /** "https" ends TLS and reads HTTP, "tls" ends it and forwards bytes, and "passthrough" reads only its SNI. */
  reads: "http" | "https" | "tls" | "passthrough" | "tcp";
  /** `namespace` is where the routes for that host may come from. */
  hosts: { namespace: string; host: string }[];
  written?: GatewayServer;
  listener?: ListenerSpec;
}

const PLAIN_HTTP = ["HTTP", "HTTP2", "GRPC", "GRPC-WEB", "HTTP_PROXY"];

function readsOf(protocol: string, mode: string | undefined): Server["reads"] {
  if (PLAIN_HTTP.includes(protocol)) return "http";
  if (protocol !== "HTTPS" && protocol !== "TLS") return "tcp";
  return /passthrough/i.test(mode ?? "") ? "passthrough" : protocol === "HTTPS" ? "https" : "tls";
}

export const serversOf = derived((gateway: AnyGateway): Server[] => {
  if (isApiGateway(gateway))
    return (gateway.spec.listeners ?? []).map((listener, index) => ({
      gateway,
      field: `spec.listeners[${index}]`,
      port: listener.port,
      protocol: listener.protocol,
      reads: readsOf(listener.protocol, listener.tls?.mode),
      hosts: [{ namespace: "*", host: listener.hostname ?? "*" }],
      listener,
    }));
  return (gateway.spec.servers ?? []).map((written, index) => {
    const protocol = written.port?.protocol?.toUpperCase() ?? "";
    const hosts = (written.hosts ?? []).map((entry) => {
      const [host = "", namespace = "*"] = entry.toLowerCase().split("/").reverse();
      return { namespace: namespace === "." ? namespaceOf(gateway) : namespace, host };
    });
    // PASSTHROUGH is the mode's zero value.
    const reads = readsOf(protocol, written.tls?.mode ?? "PASSTHROUGH");
    return {
      gateway,
      field: `spec.servers[${index}]`,
      port: written.port?.number ?? 0,
      protocol,
      reads,
      hosts,
      written,
    };
  });
});

export function gatewaysFor(
  { namespaces, install }: Pick<Call, "namespaces" | "install">,
  evidence: Evidence,
): AnyGateway[] {
  const kinds = together(
    () => visible(GATEWAYS, namespaces, evidence).objects,
    () => visible(API_GATEWAYS, namespaces, evidence).objects,
  );
  return oldestFirst<AnyGateway>(kinds.flat()).filter((gateway) => isOfRevision(gateway, install));
}

export const usesTls = ({ reads }: Server): boolean => reads !== "http" && reads !== "tcp";
export const readsHttp = ({ reads }: Pick<Server, "reads">): boolean => reads === "http" || reads === "https";

const hostKeys = onceFor(({ hosts }: Server): string[] => hosts.map(({ namespace, host }) => `${namespace}/${host}`));

/** Why istiod leaves `later` out, given a server before it on the same port and address. */
function clash(earlier: Server, later: Server): Conflict["over"] | undefined {
  const haveTls = [earlier, later].every((server) => usesTls(server) || server.written?.tls);
  if (haveTls && hostKeys(later).some((key) => hostKeys(earlier).includes(key))) return "host";
  if (!usesTls(earlier)) return earlier.reads === "http" && later.reads === "http" ? undefined : "protocol";
  const isNamesake = later.gateway === earlier.gateway && later.written?.port?.name === earlier.written?.port?.name;
  return later.written && later.reads === "https" && earlier.reads === "https" && isNamesake ? "name" : undefined;
}

export interface Conflict {
  winner: Server;
  over: "host" | "protocol" | "name";
}

/** The servers of one port that istiod drops. They are taken oldest Gateway first. */
export function conflictsAmong(servers: readonly Server[]): Map<Server, Conflict> {
  const dropped = new Map<Server, Conflict>();
  const kept: Server[] = [];
  for (const server of servers) {
    const winner = kept.find((each) => each.written?.bind === server.written?.bind && clash(each, server));
    const over = winner && clash(winner, server);
    if (winner && over) dropped.set(server, { winner, over });
    else kept.push(server);
  }
  return dropped;
}

/** What a Gateway API listener's status says is wrong with it. */
export function listenerFault({ gateway, listener }: Server, type: string): Condition | undefined {
  const statuses = isApiGateway(gateway) ? gateway.status?.listeners : undefined;
  const conditions = statuses?.find(({ name }) => name === listener?.name)?.conditions;
  return conditions?.find((each) => each.type === type && each.status === "False");
}

export const CA_SUFFIX = "-cacert";

/** A Secret that a server takes its certificate from. */
interface ServerSecret {
  name: string;
  /** Absent where it is that of the gateway's pods. */
  namespace?: string;
  /** Its name in SDS. */
  resource: string;
  field: string;
}

export function secretsOf({ gateway, field, written, listener, reads }: Server): ServerSecret[] {
  if (reads === "passthrough") return [];
  if (listener)
    return (listener.tls?.certificateRefs ?? []).map(({ name, namespace = namespaceOf(gateway) }, index) => ({
      name,
      namespace,
      resource: `kubernetes-gateway://${namespace}/${name}`,
      field: `${field}.tls.certificateRefs[${index}]`,
    }));
  const { credentialName, credentialNames } = written?.tls ?? {};
  return (credentialNames ?? (credentialName ? [credentialName] : [])).map((name) => ({
    name,
    resource: `kubernetes://${name}`,
    field: `${field}.tls.credentialName${credentialNames ? "s" : ""}`,
  }));
}
