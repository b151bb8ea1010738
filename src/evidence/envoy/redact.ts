import { isRecord } from "../../support/collections.js";
import { isCredentialName, type Redactor } from "../redactor.js";
import { redactUrls } from "../url-redaction.js";
import { type Field, hasSpecialForm, type MessageType, messageType } from "./api.js";
import { inlineFaultFinders } from "./inline-faults.js";
import { CONNECTION_MANAGER, contentOf, type Json, type JsonObject, type MessageName, type Node } from "./messages.js";
import { matchRedactors } from "./redact-matches.js";
import { put } from "./scalars.js";
import { noteTokens } from "./tokens.js";
import { byType, type Visit, walk } from "./walk.js";

// What the API marks as sensitive becomes "[redacted]", as in Envoy's own dump, so that the two compare equal. What it
// does not mark, and where people still put secrets, becomes a digest, so that a change still shows.

const REDACTED = "[redacted]";
const SECRET_STRING =
  /^(access_token|authorization_token|google_refresh_token|json_key|token|secret_access_key|session_token|password|inline_code|inline_string|raw_value|key_values)$/;
const FREE_VALUE_OWNER = /\.(HeaderValue|KeyValue|KeyValuePair|QueryParameter)$/;
const NEW_PATHS = ["path_redirect", "prefix_rewrite", "path_rewrite", "substitution"];
const PUBLIC_SOURCE = /^(certificate_chain|trusted_ca|crl)$/;
/** Other keys come from the proxy's environment, and from annotations that anyone may write. */
const PLAIN_NODE_METADATA =
  /^(CLUSTER_ID|DNS_CAPTURE|ENABLE_HBONE|INSTANCE_IPS|INTERCEPTION_MODE|ISTIO_VERSION|LABELS|MESH_ID|NAME|NAMESPACE|NETWORK|NODE_NAME|SERVICE_ACCOUNT|WORKLOAD_NAME)$/;
/** What Envoy parses in a header's value or a log format, so that a mistake there still shows. */
const FORMAT_SYNTAX = /(%[A-Z][A-Z_\d]{2,}(?:\(.{0,2000}?\))?(?::\d+)?%|[%\0\r\n])/;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)/gs;

const MARKS = new Set(["@unknown", "@invalid", "@undecodable"]);
const isTypeName = (key: string, value: unknown): boolean =>
  (key === "@type" || key === "type_url") && /^[\w.]+\/[\w.]+$/.test(String(value));

type Hide = (text: string) => string;

const inBase64 =
  (hide: Hide): Hide =>
  (text) =>
    Buffer.from(hide(Buffer.from(text, "base64").toString("latin1")), "latin1").toString("base64");

/** Changes nothing in place. With `isWanted`, it hides only what is under a key that passes. */
function everyString(value: Json | undefined, hide: Hide, isWanted?: (key: string) => boolean): Json | undefined {
  if (typeof value === "string") return isWanted ? value : hide(value);
  if (Array.isArray(value)) return value.map((item) => everyString(item, hide, isWanted) ?? null);
  if (!isRecord(value)) return value;
  let copy: JsonObject | undefined;
  for (const key in value) {
    if (MARKS.has(key) || isTypeName(key, value[key])) continue;
    const hidden = everyString(value[key], hide, isWanted?.(key) === false ? isWanted : undefined);
    if (hidden === value[key]) continue;
    copy ??= { ...value };
    put(copy, key, hidden);
  }
  return copy ?? value;
}

function hideSensitive(value: Json | undefined, { type }: Field): Json | undefined {
  const hidden = everyString(value, type === "bytes" ? inBase64(() => REDACTED) : () => REDACTED);
  for (const source of [hidden, ...(typeof hidden === "object" ? Object.values(hidden ?? {}) : [])]) {
    if (isRecord(source) && source.inline_bytes) source.inline_bytes = btoa(REDACTED);
  }
  return hidden;
}

const knownKeys = new Map<string, boolean>();

/** A large snapshot asks this of the same few keys a million times. */
function isCredentialKey(key: string): boolean {
  const known = knownKeys.get(key);
  if (known !== undefined) return known;
  if (knownKeys.size < 1000 && key.length < 100) knownKeys.set(key, isCredentialName(key));
  return isCredentialName(key);
}

type FieldRedactor = (value: Json | undefined) => Json | undefined;

function fieldRedactor(field: Field, owner: MessageType, digest: Hide): FieldRedactor | undefined {
  const { name, type } = field;
  if (field.sensitive) return (value) => hideSensitive(value, field);
  if (type === "google.protobuf.Struct" || type === "google.protobuf.Value") {
    const isWanted = FREE_VALUE_OWNER.test(owner.name) ? undefined : isCredentialKey;
    return (value) => everyString(value, digest, isWanted);
  }
  if (owner.name === "envoy.config.core.v3.DataSource" || (type !== "string" && type !== "bytes")) return undefined;
  if (/(^|_)ur[il]$/.test(name))
    return (value) => everyString(value, (url) => url.replace(/(?<=\/\/)[^/]*(?=@)|(?<=\?).+/g, digest));
  const isSecret = SECRET_STRING.test(name) || (name === "value" && FREE_VALUE_OWNER.test(owner.name));
  return isSecret ? (value) => everyString(value, type === "bytes" ? inBase64(digest) : digest) : undefined;
}

function visitor(redactor: Redactor): Visit {
  const digest: Hide = (text) =>
    text
      .split(FORMAT_SYNTAX)
      .map((part, index) => (index % 2 === 1 || part === "" ? part : redactor.digest(part)))
      .join("");
  const whole: Hide = (text) => (text === REDACTED || text === "" ? text : redactor.digest(text));
  // The walk sees through a TypedStruct, so it comes to one only where that is inside another.
  const nestedStruct = (struct: { value?: JsonObject }): void => {
    if (struct.value) struct.value = everyString(struct.value, whole) as JsonObject;
  };
  const inPaths = (action: object): void => {
    for (const name of NEW_PATHS) {
      const path = (action as JsonObject)[name];
      if (typeof path === "string") (action as JsonObject)[name] = redactUrls(path, redactor);
    }
  };
  const special = byType({
    "udpa.type.v1.TypedStruct": nestedStruct,
    "xds.type.v3.TypedStruct": nestedStruct,
    // A TCP check may log in, as to Redis. Text that is not hexadecimal is a fault, which has to stay one.
    "envoy.config.core.v3.HealthCheck.Payload": (payload) => {
      if (payload.binary) payload.binary = inBase64(whole)(payload.binary);
      if (payload.text && /^([\da-f]{2})+$/i.test(payload.text))
        payload.text = Buffer.from(whole(payload.text)).toString("hex");
    },
    "envoy.config.route.v3.RedirectAction": inPaths,
    "envoy.config.route.v3.RouteAction": inPaths,
    "envoy.type.matcher.v3.RegexMatchAndSubstitute": inPaths,
    ...inlineFaultFinders(),
    ...matchRedactors(redactor),
    [CONNECTION_MANAGER]: (manager) => noteTokens(manager, redactor),
    "envoy.config.core.v3.DataSource": (source, path) => {
      const isPublic = PUBLIC_SOURCE.test(String(path.at(-1)));
      // People do paste a key and its certificate together.
      const hide: Hide = isPublic
        ? (text) => text.replace(PRIVATE_KEY, REDACTED)
        : path.at(-1) === "text_format_source"
          ? digest
          : whole;
      if (source.inline_string) source.inline_string = hide(source.inline_string);
      if (source.inline_bytes) source.inline_bytes = inBase64(hide)(source.inline_bytes);
    },
    "envoy.config.core.v3.Node": (node: Node) => {
      const entries = Object.entries(node.metadata ?? {});
      if (node.metadata)
        node.metadata = Object.fromEntries(
          entries.map(([key, value]) => [key, PLAIN_NODE_METADATA.test(key) ? value : whole(JSON.stringify(value))]),
        );
    },
    // A plugin's own settings, in a form that only the plugin knows.
    "google.protobuf.Any": (any: JsonObject, path) => {
      // There a bare string is the name of a filter chain.
      if (path[0] === "filter_chain_matcher") return;
      const { type } = contentOf(any);
      if (any.value !== undefined && (hasSpecialForm(type) || !messageType(type)))
        any.value = everyString(any.value, whole);
    },
  });
  const redactorsByType = new Map<MessageType, { name: string; hide: FieldRedactor }[]>();
  const redactorsOf = (type: MessageType): { name: string; hide: FieldRedactor }[] => {
    const found = type.fields.flatMap((field): { name: string; hide: FieldRedactor }[] => {
      const hide =
        type.name === "google.protobuf.Any"
          ? undefined
          : fieldRedactor(field, type, field.name === "inline_code" ? whole : digest);
      return hide ? [{ name: field.name, hide }] : [];
    });
    redactorsByType.set(type, found);
    return found;
  };
  return (message, type, path) => {
    special(message, type, path);
    for (const { name, hide } of redactorsByType.get(type) ?? redactorsOf(type)) {
      if (message[name] !== undefined) message[name] = hide(message[name]);
    }
  };
}

const visitors = new WeakMap<Redactor, Visit>();

/** Redacts in place, through every Any and TypedStruct. */
export function redact<M extends object>(name: MessageName, message: M, redactor: Redactor): M {
  const visit = visitors.get(redactor) ?? visitor(redactor);
  visitors.set(redactor, visit);
  walk(name, message, visit);
  return message;
}

/** Strings in a message that a rejection prints, and that only name things. */
const PLAIN_TEXT_FIELD =
  /^(name|\w+_name|cluster|address|domains|stat_prefix|type_url|@type|key|prefix|path|server_names)$/i;

/** A rejection, or a log line, can quote a resource as protobuf text, as JSON or as source code. */
export function redactText(text: string): string {
  return text
    .replace(PRIVATE_KEY, REDACTED)
    .replace(/("?)([\w@]+)\1(:\s*)"(?:[^"\\]|\\.)*("|$)/gs, (all, quote: string, name: string, colon: string) =>
      PLAIN_TEXT_FIELD.test(name) ? all : `${quote}${name}${quote}${colon}"${REDACTED}"`,
    )
    .replace(/\[string ".*?"\]/gs, `[string "${REDACTED}"]`)
    .replace(/( near )'.{12,}'/g, `$1'${REDACTED}'`)
    .replace(/(Incorrect configuration: ).*(\. (Couldn't find valid command|Expected))/gs, `$1${REDACTED}$2`)
    .replace(/\b(Bearer|Basic) [\w.~+/=-]{6,}/g, `$1 ${REDACTED}`)
    .replace(/(?<=:\/\/)[^/\s@]+(?=@)/g, REDACTED);
}
