import { createPrivateKey, X509Certificate } from "node:crypto";
import { isRecord } from "../../support/collections.js";
import { luaSyntaxErrorLine } from "../../support/lua.js";
import { type Messages, marksOf } from "./messages.js";
import type { Visitors } from "./walk.js";

// Envoy parses some content that redaction hides, so it is judged just before, and a fault is marked in place.

type DataSource = Messages["envoy.config.core.v3.DataSource"];
type Judge = (text: string) => string | undefined;

const TLS = "envoy.extensions.transport_sockets.tls.v3";
const LUA = "envoy.extensions.filters.http.lua.v3";
const USUAL_MOST_BODY_BYTES = 4096;
const TICKET_KEY_BYTES = 80;

/** Undefined for a file, and for what a dump or meshdx has already hidden. */
function bytesOf(source: DataSource | undefined): Buffer | undefined {
  const { inline_string: text, inline_bytes: base64 } = source ?? {};
  const bytes = text !== undefined ? Buffer.from(text) : base64 ? Buffer.from(base64, "base64") : undefined;
  return bytes && !/^(\[redacted\]|redacted-[\da-f]{12})$/.test(bytes.toString("latin1", 0, 30)) ? bytes : undefined;
}

function mark(message: object, field: string, fault: string | undefined): void {
  const marks = marksOf(message);
  if (fault) marks["@refused"] = { ...marks["@refused"], [field]: fault };
}

function judge<M extends object>(message: M, field: keyof M & string, faultOf: Judge): void {
  const value = message[field];
  const bytes = bytesOf(typeof value === "string" ? { inline_string: value } : (value as DataSource | undefined));
  if (bytes) mark(message, field, faultOf(bytes.toString()));
}

function parsed<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch {
    return undefined;
  }
}

const luaFault: Judge = (source) => {
  const line = luaSyntaxErrorLine(source);
  return line === undefined ? undefined : `has a Lua syntax error on line ${line} of the script`;
};

const jwksFault: Judge = (text) => {
  const set: unknown = parsed(() => JSON.parse(text));
  if (!isRecord(set)) return "is not a JSON key set";
  return Array.isArray(set.keys) && set.keys.some((key) => key?.kty) ? undefined : 'has no key in "keys"';
};

export function inlineFaultFinders(): Visitors {
  // Thousands of clusters can share one certificate, and parsing it is slow.
  const verdicts = new Map<string, string | undefined>();
  const once =
    (kind: string, faultOf: Judge): Judge =>
    (text) => {
      if (!verdicts.has(kind + text)) verdicts.set(kind + text, faultOf(text));
      return verdicts.get(kind + text);
    };
  const certificateOf = (text: string): X509Certificate | undefined => parsed(() => new X509Certificate(text));
  const certificateFault = once("", (text) => (certificateOf(text) ? undefined : "is not a PEM certificate"));
  return {
    [`${TLS}.TlsCertificate` as const]: (pair) => {
      const chain = bytesOf(pair.certificate_chain)?.toString() ?? "";
      const keyFault: Judge = (text) => {
        const key = parsed(() => createPrivateKey(text));
        if (!key) return "is not a PEM private key";
        return certificateOf(chain)?.checkPrivateKey(key) === false ? "is not the key of its certificate" : undefined;
      };
      judge(pair, "certificate_chain", certificateFault);
      if (!pair.password) judge(pair, "private_key", once(`key of ${chain}`, keyFault));
    },
    [`${TLS}.CertificateValidationContext` as const]: (context) => {
      if (!context.custom_validator_config) judge(context, "trusted_ca", (text) => text && certificateFault(text));
    },
    [`${TLS}.TlsSessionTicketKeys` as const]: (tickets) => {
      if (tickets.keys?.some((key) => (bytesOf(key)?.length ?? TICKET_KEY_BYTES) !== TICKET_KEY_BYTES))
        mark(tickets, "keys", `has a key that is not ${TICKET_KEY_BYTES} bytes long`);
    },
    "envoy.extensions.filters.http.jwt_authn.v3.JwtProvider": (provider) => judge(provider, "local_jwks", jwksFault),
    [`${LUA}.Lua` as const]: (lua) => {
      judge(lua, "inline_code", luaFault);
      judge(lua, "default_source_code", luaFault);
      for (const source of Object.values(lua.source_codes ?? {}))
        mark(lua, "source_codes", luaFault(bytesOf(source)?.toString() ?? ""));
    },
    [`${LUA}.LuaPerRoute` as const]: (lua) => judge(lua, "source_code", luaFault),
    "envoy.config.route.v3.RouteConfiguration": (table) => {
      const most = table.max_direct_response_body_size_bytes ?? USUAL_MOST_BODY_BYTES;
      for (const { direct_response: response } of table.virtual_hosts?.flatMap(({ routes = [] }) => routes) ?? []) {
        const size = bytesOf(response?.body)?.length ?? 0;
        if (response && size > most)
          mark(response, "body", `has ${size} bytes, and max_direct_response_body_size_bytes allows ${most}`);
      }
    },
  };
}
