import type { Duration } from "@bufbuild/protobuf/wkt";
import type { GrpcFailureInjector, GrpcRouteMatch } from "../../../schema/generated/grpc_route_pb.js";
import type {
  HeaderMatch,
  HostMatch,
  HttpFailureInjector,
  HttpRouteMatch,
  QueryParamMatch,
  RequestHeaderModifier,
  RequestRedirect,
  ResponseHeaderModifier,
} from "../../../schema/generated/http_route_pb.js";
import { type HttpMethod, HttpMethod_Registered } from "../../../schema/generated/http_types_pb.js";
import type { Metadata } from "../../../schema/generated/meta_pb.js";
import type { IPAddress, TcpAddress } from "../../../schema/generated/net_pb.js";
import type { Forbidden, Invalid } from "../../../schema/generated/opaque_route_pb.js";
import type { SniMatch } from "../../../schema/generated/tls_route_pb.js";
import { Unmodelled } from "../../support/errors.js";
import { GRPC_CODES } from "../../support/grpc-codes.js";
import { hostPort, ipv4FromNumber, ipv6FromBigInt } from "../../support/ip.js";
import type { ObjectRef } from "../kube/refs.js";
import { type Filter, headerFilter } from "./filters.js";
import type { RouteMatch, ValueMatch } from "./request-match.js";

// Readers for the messages that Linkerd's APIs share.

/** The inbound API writes these kinds in lower case. */
const KINDS = ["Server", "AuthorizationPolicy", "ServerAuthorization"];

/** A oneof that is unset holds a choice newer than this schema. */
export function unknownChoice(what: string): Unmodelled {
  return new Unmodelled(
    `api ${what}`,
    `the control plane sent a ${what} that this meshdx does not know`,
    "Upgrade meshdx.",
  );
}

export function readMs(duration: Duration | undefined): number | undefined {
  return duration && Number(duration.seconds) * 1000 + duration.nanos / 1e6;
}

export function readIp(address: IPAddress | undefined): string {
  const ip = address?.ip;
  if (ip?.case === undefined) throw unknownChoice("address");
  return ip.case === "ipv4" ? ipv4FromNumber(ip.value) : ipv6FromBigInt((ip.value.first << 64n) | ip.value.last);
}

export function readAddress(address: TcpAddress | undefined): string {
  return hostPort(readIp(address?.ip), address?.port ?? 0);
}

/** The name, and the object behind it unless it is a built-in default. */
export function readMetadata(
  metadata: Metadata | undefined,
  inNamespace?: string,
): { name: string; source?: ObjectRef } {
  if (metadata?.kind.case !== "resource") return { name: metadata?.kind.value ?? "" };
  const { group, kind, name, namespace } = metadata.kind.value;
  const source = {
    kind: KINDS.find((known) => known.toLowerCase() === kind) ?? kind,
    group: group === "core" || group === "" ? undefined : group,
    namespace: namespace || inNamespace,
    name,
  };
  return { name, source };
}

export function readMethod({ type }: HttpMethod): string {
  return type.case === "registered" ? HttpMethod_Registered[type.value] : (type.value ?? "");
}

export function readHost({ match }: HostMatch | SniMatch): string {
  if (match.case === undefined) throw unknownChoice("host match");
  return match.case === "exact" ? match.value : ["*", ...match.value.reverseLabels.toReversed()].join(".");
}

function readValueMatch({ name, value }: HeaderMatch | QueryParamMatch): ValueMatch {
  if (value.case === undefined) throw unknownChoice("value match");
  const text = typeof value.value === "string" ? value.value : Buffer.from(value.value).toString();
  return { name, value: text, isRegex: value.case === "regex" };
}

export function readMatch(match: HttpRouteMatch | GrpcRouteMatch): RouteMatch {
  const headers = match.headers.map(readValueMatch);
  if (!("queryParams" in match)) {
    return {
      rpc: { service: match.rpc?.service || undefined, method: match.rpc?.method || undefined },
      headers,
      query: [],
    };
  }
  const path = match.path?.kind;
  if (path && path.case === undefined) throw unknownChoice("path match");
  return {
    path: path && { type: path.case, value: path.value },
    method: match.method && readMethod(match.method),
    headers,
    query: match.queryParams.map(readValueMatch),
  };
}

export interface WireFilter {
  kind:
    | { case: "failureInjector"; value: HttpFailureInjector | GrpcFailureInjector }
    | {
        case: "requestHeaderModifier" | "responseHeaderModifier";
        value: RequestHeaderModifier | ResponseHeaderModifier;
      }
    | { case: "redirect"; value: RequestRedirect }
    | { case: "invalid"; value: Invalid }
    | { case: "forbidden"; value: Forbidden }
    | { case: undefined; value?: undefined };
}

export function readFilter({ kind }: WireFilter): Filter {
  switch (kind.case) {
    case "failureInjector": {
      const status = "status" in kind.value ? String(kind.value.status) : (GRPC_CODES[kind.value.code] ?? "Unknown");
      return { type: "failure", status, message: kind.value.message };
    }
    case "requestHeaderModifier":
    case "responseHeaderModifier": {
      const { add, set, remove } = kind.value;
      const type = kind.case === "requestHeaderModifier" ? "request-headers" : "response-headers";
      return headerFilter(type, { add: add?.headers, set: set?.headers, remove });
    }
    case "redirect": {
      const { status, host, path } = kind.value;
      return { type: "redirect", status: status || 301, to: host + (path?.replace.value ?? "") || undefined };
    }
    case "invalid":
      return { type: "failure", status: "reset", message: kind.value.message };
    case "forbidden":
      return { type: "failure", status: "reset", message: "forbidden" };
    case undefined:
      throw unknownChoice("filter");
  }
}
