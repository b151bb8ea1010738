import { parseAdminJson } from "../../evidence/envoy/admin.js";
import { decode } from "../../evidence/envoy/decode.js";
import { type Any, durationMs, type Messages, marksOf, typeNameOf, unpack } from "../../evidence/envoy/messages.js";
import { normalize } from "../../evidence/envoy/normalize.js";
import { type Resource, resourceOf, XDS, type XdsType, xdsTypeOf } from "../../evidence/envoy/resources.js";
import type { XdsProtocol } from "../../evidence/envoy/subscription.js";
import type { Redactor } from "../../evidence/redactor.js";

const SOTW = "envoy.service.discovery.v3.DiscoveryResponse";
const WRAPPER = "envoy.service.discovery.v3.Resource";

export interface Entry {
  name: string;
  /** Absent where only the time to live is renewed. */
  resource?: Resource;
  ttlMs?: number;
}

/** One response, in the same form for every protocol. Its resources are redacted. */
export interface Response {
  type: XdsType;
  version: string;
  nonce: string;
  bytes: number;
  entries: Entry[];
  removed: string[];
  /** It lists all that is subscribed to, so what it leaves out is gone. */
  isWhole: boolean;
  /** It only renews times to live. */
  isHeartbeat: boolean;
  /** Why one of its resources could not be read. */
  fault?: string;
}

function faultOf(type: XdsType, any: Any): string | undefined {
  const { "@undecodable": why, "@size": size } = marksOf(any);
  if (why) return `${size} bytes are no ${XDS[type].kind}: ${why}`;
  const sent = typeNameOf(any["@type"] ?? "");
  return sent === XDS[type].message ? undefined : `it holds a ${sent || "message without a type"}`;
}

function readEntries(
  type: XdsType,
  wrappers: Messages[typeof WRAPPER][],
  redactor: Redactor,
): Pick<Response, "entries" | "fault"> {
  let fault: string | undefined;
  const entries = wrappers.flatMap(({ name, resource_name, resource: any, version, ttl }): Entry[] => {
    const unreadable = any && faultOf(type, any);
    fault ??= unreadable;
    if (unreadable) return [];
    const resource = any && resourceOf(type, any, redactor);
    if (resource && version) resource.version = version;
    return [
      { name: name ?? resource_name?.name ?? resource?.name ?? "", resource, ttlMs: ttl ? durationMs(ttl) : undefined },
    ];
  });
  return { entries, fault };
}

function parseRest(frame: Buffer): Messages[typeof SOTW] {
  const response = normalize(SOTW, parseAdminJson(frame));
  const { "@invalid": invalid, "@unknown": unknown } = marksOf(response);
  if (invalid || (unknown && Object.keys(response).length === 1)) throw new Error("it has other fields");
  return response;
}

/**
 * Throws where the bytes are no response, and gives nothing for a type that meshdx never asks for. `implied` is the
 * type of a service that has only one.
 */
export function readResponse(
  protocol: XdsProtocol,
  frame: Buffer,
  implied: XdsType | undefined,
  redactor: Redactor,
): Response | undefined {
  const delta = protocol === "delta" ? decode("envoy.service.discovery.v3.DeltaDiscoveryResponse", frame) : undefined;
  const whole = delta ? undefined : protocol === "rest" ? parseRest(frame) : decode(SOTW, frame);
  const { type_url, nonce = "" } = delta ?? whole ?? {};
  if (!type_url && !implied) throw new Error("it names no type");
  const type = type_url ? xdsTypeOf(type_url) : implied;
  if (!type) return undefined;
  const wrappers = delta?.resources ?? whole?.resources?.map((any) => unpack(any, WRAPPER) ?? { resource: any }) ?? [];
  const { entries, fault } = readEntries(type, wrappers, redactor);
  const isHeartbeat = entries.length > 0 && entries.every(({ resource }) => !resource);
  return {
    type,
    version: delta?.system_version_info ?? whole?.version_info ?? "",
    nonce,
    bytes: frame.length,
    entries,
    removed: [
      ...(delta?.removed_resources ?? []),
      ...(delta?.removed_resource_names ?? []).map(({ name = "" }) => name),
    ],
    isWhole: !delta && (type === "lds" || type === "cds") && !isHeartbeat && !fault,
    isHeartbeat: isHeartbeat && !delta?.removed_resources,
    fault,
  };
}
