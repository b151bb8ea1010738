import type { HeaderMatcher, Json, Messages } from "../../../evidence/envoy/messages.js";
import { stringMatches, valueMatcherOf } from "../../../evidence/envoy/string-match.js";
import { WITHHELD } from "../../../evidence/envoy/tokens.js";
import { isCredentialName } from "../../../evidence/redactor.js";
import { isRecord } from "../../../support/collections.js";
import { cidrContains } from "../../../support/ip.js";
import { pairsIn } from "../../../support/text.js";
import { anyHolds, refuseUnknownFields, unknownStep } from "./logic.js";
import type { Request, Stream } from "./types.js";

export type Cidr = Messages["envoy.config.core.v3.CidrRange"];

/** Envoy writes or strips these itself, by rules that depend on the whole path of the request. */
const SET_BY_ENVOY = /^(x-envoy-.*|x-request-id|x-forwarded-(for|client-cert)|x-b3-.*|traceparent)$/;

export const withoutQuery = (path: string): string => path.replace(/[?#].*/s, "");

/** Repeated headers are joined by commas. */
export function headerValue(name: string, { request, tls, scheme }: Stream): string | undefined {
  if (!request) return undefined;
  const sent = request.headers.flatMap(([each, value]) => (each === name ? [value] : []));
  if (name === ":method") return request.method;
  if (name === ":path") return request.path;
  if (name === ":authority" || name === "host") return request.authority;
  if (name === ":scheme") return scheme ?? (tls ? "https" : "http");
  if (name === "x-forwarded-proto" && sent.length === 0) return tls ? "https" : "http";
  if (SET_BY_ENVOY.test(name))
    throw unknownStep(`header ${name}`, "a match reads this header, which Envoy sets or strips itself");
  return sent.length > 0 ? sent.join(",") : undefined;
}

/** A header's value, for a test of it. */
export function sentValue(name: string, stream: Stream): string | undefined {
  const value = headerValue(name, stream);
  if (!value?.includes("redacted-") || name.startsWith(":") || isCredentialName(name)) return value;
  throw unknownStep(`header ${name}`, "a match reads this header, whose value was written on the way and is redacted");
}

export function isGrpc(stream: Stream): boolean {
  return /^application\/grpc($|\+)/.test(headerValue("content-type", stream) ?? "");
}

function inRange(value: string, { start = "0", end = "0" }: Messages["envoy.type.v3.Int64Range"]): boolean {
  return /^\s*[+-]?\d+\s*$/.test(value) && BigInt(start) <= BigInt(value.trim()) && BigInt(value.trim()) < BigInt(end);
}

export function headerMatches(matcher: HeaderMatcher, stream: Stream): boolean {
  refuseUnknownFields(matcher, "header match");
  const {
    name: written = "",
    invert_match = false,
    treat_missing_header_as_empty,
    range_match,
    present_match = true,
  } = matcher;
  const name = written.toLowerCase();
  const byValue = valueMatcherOf(matcher);
  const read = byValue || range_match ? sentValue : headerValue;
  const value = read(name, stream) ?? (treat_missing_header_as_empty ? "" : undefined);
  if (!byValue && !range_match) return ((value !== undefined) === present_match) !== invert_match;
  // An absent header fails a test of its value, inverted or not.
  if (value === undefined) return false;
  if (range_match && isCredentialName(name))
    throw unknownStep(`header ${name}`, "a match reads this header as a number, and its value is redacted");
  const holds = (text: string): boolean => (byValue ? stringMatches(byValue, text) : inRange(text, range_match ?? {}));
  const repeats = stream.request?.headers.filter(([each]) => each === name) ?? [];
  if (repeats.length > 1 && repeats.some(([, each]) => holds(each)) !== holds(value))
    throw unknownStep(
      `header ${name}`,
      "this header is repeated, and releases of Envoy differ in whether they match its values joined or singly",
    );
  return holds(value) !== invert_match;
}

/** Values are matched as they are sent, without percent-decoding, and only the first of a name counts. */
export function queryMatches(
  matcher: Messages["envoy.config.route.v3.QueryParameterMatcher"],
  request: Request,
): boolean {
  refuseUnknownFields(matcher, "query match");
  const value = pairsIn(/\?([^#]*)/.exec(request.path)?.[1] ?? "", "&").find(([name]) => name === matcher.name)?.[1];
  if (!matcher.string_match) return (value !== undefined) === (matcher.present_match ?? true);
  return value !== undefined && stringMatches(matcher.string_match, value);
}

export function cookieMatches(
  { name, string_match = {}, invert_match = false }: Messages["envoy.config.route.v3.CookieMatcher"],
  stream: Stream,
): boolean {
  if (headerValue("cookie", stream) === undefined) return invert_match;
  const cookies = stream.request?.cookies;
  if (!cookies) throw unknownStep(`cookie ${name}`, "a route matches on this cookie, and cookies are redacted");
  const value = cookies.find(([each]) => each === name)?.[1];
  return (value !== undefined && stringMatches(string_match, value)) !== invert_match;
}

export function valueMatches(
  matcher: Messages["envoy.type.matcher.v3.ValueMatcher"],
  value: Json | undefined,
): boolean {
  const { null_match, double_match, string_match, bool_match, present_match, list_match, or_match } = matcher;
  if (or_match) return anyHolds(or_match.value_matchers, (each) => valueMatches(each, value));
  if (string_match) return typeof value === "string" && stringMatches(string_match, value);
  if (list_match) return Array.isArray(value) && anyHolds(value, (item) => valueMatches(list_match.one_of ?? {}, item));
  if (null_match) return value === null;
  if (bool_match !== undefined) return value === bool_match;
  if (present_match !== undefined) return present_match && value !== undefined;
  if (typeof value !== "number" || !double_match) return false;
  const { range, exact } = double_match;
  return range ? (range.start ?? 0) <= value && value < (range.end ?? 0) : value === exact;
}

export function metadataAt(keys: readonly string[], metadata: Stream["metadata"]): Json | undefined {
  return keys.reduce<Json | undefined>((parent, key) => {
    const value = isRecord(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined;
    if (value === WITHHELD) throw unknownStep(`metadata ${key}`, `a match reads ${key}, whose value is not known`);
    return value;
  }, metadata);
}

export function metadataMatches(
  { filter = "", path = [], value = {}, invert = false }: Messages["envoy.type.matcher.v3.MetadataMatcher"],
  { metadata, doubts }: Pick<Stream, "metadata" | "doubts">,
): boolean {
  // A filter that is not modelled may have written it.
  if (doubts[0] && !Object.hasOwn(metadata, filter)) throw doubts[0];
  const found = metadataAt([filter, ...path.map(({ key = "" }) => key)], metadata);
  return valueMatches(value, found) !== invert;
}

export function knownIp(ip: string | undefined, end: "source" | "destination"): string {
  if (ip !== undefined) return ip;
  throw unknownStep(
    `${end}-ip`,
    `a match reads the ${end} address, which is not known`,
    "Say who calls, and which address they dial.",
  );
}

export function inCidr(
  { address_prefix = "", prefix_len = 0 }: Cidr,
  ip: string | undefined,
  end: "source" | "destination",
): boolean {
  if (ip === undefined && prefix_len === 0) return !address_prefix.includes(":");
  return cidrContains(
    `${address_prefix}/${Math.min(prefix_len, address_prefix.includes(":") ? 128 : 32)}`,
    knownIp(ip, end),
  );
}

/** Of all of 127.0.0.0/8, Envoy takes only the usual address for loopback. */
export function isLocalCaller({ ip, sourceIp }: Pick<Stream, "ip" | "sourceIp">): boolean {
  const source = knownIp(sourceIp, "source");
  return source === ip || source === "::1" || source === "127.0.0.1";
}

/** From 0 to 1. */
export function fractionOf({ numerator = 0, denominator }: Messages["envoy.type.v3.FractionalPercent"] = {}): number {
  return Math.min(1, numerator / (denominator === "MILLION" ? 1e6 : denominator === "TEN_THOUSAND" ? 1e4 : 100));
}
