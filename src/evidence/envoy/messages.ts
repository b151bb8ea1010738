import type { Any, Enums, Json, JsonObject, Messages } from "../../../schema/generated/envoy_types.js";
import { isRecord } from "../../support/collections.js";
import { fieldAt } from "../../support/field-path.js";

// Whatever its source, a message is held in one form: the JSON of Envoy's own dumps. Names are in snake_case, enums by
// name, 64-bit numbers as strings, and zero values are left out.

export type { Any, Enums, Json, JsonObject, Messages };
export type MessageName = keyof Messages;

/** What that form cannot hold is noted in place, under keys that no field can have. */
export interface Marks {
  /** The names, or from the wire the numbers, of fields that the API lacks. Their values are dropped. */
  "@unknown"?: string[];
  /** For each field whose value was of the wrong form and was dropped, the form that it needs. */
  "@invalid"?: Record<string, string>;
  /** For each field whose content was hidden and is of no use to Envoy, what is wrong with it. */
  "@refused"?: Record<string, string>;
  /** On an Any whose content was dropped: its size in bytes. */
  "@size"?: number;
  /** On an Any of a known type: why its bytes are no such message. */
  "@undecodable"?: string;
}

export const marksOf = (message: object): Marks => message;

/** The way from a resource to one of its values. */
export type FieldPath = readonly (string | number)[];

export function formatPath(path: FieldPath): string {
  return path.reduce<string>(fieldAt, "");
}

export const typeUrlOf = (name: string): string => `type.googleapis.com/${name}`;
export const typeNameOf = (url: string): string => url.slice(url.lastIndexOf("/") + 1);

export const isTypedStruct = (name: string): boolean =>
  name === "udpa.type.v1.TypedStruct" || name === "xds.type.v3.TypedStruct";

export interface Content {
  /** Empty where the Any is absent or names no type. */
  type: string;
  message: JsonObject;
  /** From the Any to `message`. */
  path: FieldPath;
}

/** What an Any holds, seen through a TypedStruct. An extension is known by this type, and never by its name. */
export function contentOf(any: Any | undefined): Content {
  const type = typeNameOf(any?.["@type"] ?? "");
  if (!any || !isTypedStruct(type)) return { type, message: any ?? {}, path: [] };
  const message = isRecord(any.value) ? any.value : {};
  return { type: typeNameOf(String(any.type_url ?? "")), message, path: ["value"] };
}

/** The message in `any`, if it is of this type. */
export function unpack<N extends MessageName>(any: Any | undefined, name: N): Messages[N] | undefined {
  const { type, message } = contentOf(any);
  return type === name ? (message as Messages[N]) : undefined;
}

/** Milliseconds in a Duration such as "0.250s". */
export const durationMs = (duration: string): number => Number.parseFloat(duration) * 1000;

export type Node = Messages["envoy.config.core.v3.Node"];
export type Bootstrap = Messages["envoy.config.bootstrap.v3.Bootstrap"];
export type ConfigSource = Messages["envoy.config.core.v3.ConfigSource"];
export type Listener = Messages["envoy.config.listener.v3.Listener"];
export type FilterChain = Messages["envoy.config.listener.v3.FilterChain"];
export type ConnectionManager = Messages[typeof CONNECTION_MANAGER];
export type RouteTable = Messages["envoy.config.route.v3.RouteConfiguration"];
export type VirtualHost = Messages["envoy.config.route.v3.VirtualHost"];
export type Route = Messages["envoy.config.route.v3.Route"];
export type Cluster = Messages["envoy.config.cluster.v3.Cluster"];
export type Assignment = Messages["envoy.config.endpoint.v3.ClusterLoadAssignment"];
export type Secret = Messages["envoy.extensions.transport_sockets.tls.v3.Secret"];
export type ExtensionConfig = Messages["envoy.config.core.v3.TypedExtensionConfig"];
export type StringMatcher = Messages["envoy.type.matcher.v3.StringMatcher"];
export type HeaderMatcher = Messages["envoy.config.route.v3.HeaderMatcher"];

export const CONNECTION_MANAGER = "envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager";
export const TCP_PROXY = "envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy";
