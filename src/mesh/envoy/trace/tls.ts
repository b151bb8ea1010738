import {
  type Any,
  type Cluster,
  contentOf,
  type JsonObject,
  type Messages,
  type StringMatcher,
  unpack,
} from "../../../evidence/envoy/messages.js";
import { stringMatches } from "../../../evidence/envoy/string-match.js";
import type { Config } from "../config.js";
import { anyHolds, unknownStep } from "./logic.js";
import { typeOfName } from "./names.js";
import { type Ending, type Endpoint, type Place, type Tls, within } from "./types.js";

const DOWNSTREAM = "envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext";
const UPSTREAM = "envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext";

export type TlsContext = Messages["envoy.extensions.transport_sockets.tls.v3.CommonTlsContext"];
export type UpstreamTls = Messages[typeof UPSTREAM];
type Socket = { name?: string; typed_config?: Any };

function isPlaintext(socket: Socket | undefined): boolean {
  return (
    !socket ||
    contentOf(socket.typed_config).type.endsWith(".RawBuffer") ||
    (!socket.typed_config && /raw_buffer$/.test(socket.name ?? ""))
  );
}

const unknownSocket = (socket: Socket | undefined): Error =>
  unknownStep(`socket ${socket?.name}`, `transport socket ${socket?.name} is not modelled`);

export function downstreamTlsOf(socket: Socket | undefined): Messages[typeof DOWNSTREAM] | undefined {
  return unpack(socket?.typed_config, DOWNSTREAM);
}

type Validation = Messages["envoy.extensions.transport_sockets.tls.v3.CertificateValidationContext"];

const inlineValidation = (context: TlsContext = {}): Validation | undefined =>
  context.validation_context ?? context.combined_validation_context?.default_validation_context;

const validationSecret = (context: TlsContext = {}): { name?: string } | undefined =>
  context.validation_context_sds_secret_config ??
  context.combined_validation_context?.validation_context_sds_secret_config;

/** The secrets that a context waits for. */
export function secretNamesOf(context: TlsContext = {}): string[] {
  return [...(context.tls_certificate_sds_secret_configs ?? []), validationSecret(context)].flatMap(
    (config) => config?.name ?? [],
  );
}

export function missingSecretOf(context: TlsContext | undefined, config: Config): string | undefined {
  return config.isComplete("sds") ? secretNamesOf(context).find((name) => !config.find("sds", name)) : undefined;
}

/** The names that the peer's certificate must have one of. Empty when any will do. */
export function wantedNames(context: TlsContext = {}): StringMatcher[] {
  const validation = inlineValidation(context);
  return (
    validation?.match_typed_subject_alt_names?.flatMap(({ matcher }) => matcher ?? []) ??
    validation?.match_subject_alt_names ??
    []
  );
}

function admits(validation: Validation, names: readonly string[]): boolean {
  const wanted: { san_type?: unknown; matcher?: StringMatcher }[] =
    validation.match_typed_subject_alt_names ??
    validation.match_subject_alt_names?.map((matcher) => ({ matcher })) ??
    [];
  const fits = ({ san_type, matcher = {} }: (typeof wanted)[number], name: string): boolean => {
    const type = typeOfName(name);
    return type !== "subject" && (san_type ?? type) === type && stringMatches(matcher, name);
  };
  return wanted.length === 0 || anyHolds(wanted, (each) => anyHolds(names, (name) => fits(each, name)));
}

export function admitsNames(context: TlsContext | undefined, names: readonly string[]): boolean {
  return admits(inlineValidation(context) ?? {}, names);
}

/** Undefined where the client is not asked for a certificate, as without roots to check it by. */
function clientValidation(context: TlsContext | undefined, config: Config): Validation | undefined {
  const secret = validationSecret(context);
  const inline = inlineValidation(context);
  if (secret) return { ...config.find("sds", secret.name ?? "")?.body.validation_context, ...inline };
  const { trusted_ca, verify_certificate_hash, verify_certificate_spki, custom_validator_config } = inline ?? {};
  return (trusted_ca ?? verify_certificate_hash ?? verify_certificate_spki ?? custom_validator_config) && inline;
}

/** The handshake that a chain ends, or how it fails. Whether the two sides trust each other's roots is not judged here. */
export function handshake(
  socket: Place<Socket | undefined>,
  hello: Tls | undefined,
  config: Config,
): { tls?: Tls; protocol?: string; ending?: Ending } {
  if (isPlaintext(socket.value)) return {};
  const context = downstreamTlsOf(socket.value);
  if (!context) throw unknownSocket(socket.value);
  const common = context.common_tls_context;
  const fails = (why: Ending["why"], detail: string): { ending: Ending } => ({
    ending: { why, detail, place: socket },
  });
  const missing = missingSecretOf(common, config);
  if (missing) return fails("secret-missing", `secret ${missing} has not arrived, so every handshake is reset`);
  if (!hello) return fails("handshake", "the filter chain expects TLS and the call is plaintext");
  const validation = clientValidation(common, config);
  const principals = validation ? hello.principals : [];
  // Names or hashes to check for make a certificate required, whatever require_client_certificate says.
  const isRequired =
    context.require_client_certificate ||
    Object.keys(validation ?? {}).some((key) => /^(match_|verify_certificate)/.test(key));
  if (validation && isRequired && principals.length === 0)
    return fails("handshake", "the filter chain requires a client certificate and the caller has none");
  if (principals.length > 0 && !admits(validation ?? {}, principals))
    return fails("handshake", `the filter chain does not accept the certificate of ${principals[0]}`);
  const protocol = common?.alpn_protocols?.flatMap((list) => list.split(",")).find((name) => hello.alpn.includes(name));
  return { tls: { ...hello, principals }, protocol };
}

/** The TLS that a cluster starts towards one endpoint. The first match whose criteria its metadata has decides. */
export function upstreamTlsOf(
  cluster: Place<Cluster>,
  endpoint: Pick<Endpoint, "metadata"> | undefined,
): Place<UpstreamTls> | undefined {
  const { transport_socket, transport_socket_matches = [], transport_socket_matcher, name } = cluster.value;
  if (transport_socket_matcher)
    throw unknownStep("matcher transport_socket_matcher", `cluster ${name} chooses its socket with a matcher tree`);
  const labels: JsonObject = endpoint?.metadata["envoy.transport_socket_match"] ?? {};
  const index = transport_socket_matches.findIndex(({ match = {} }) =>
    Object.entries(match).every(([key, value]) => labels[key] === value),
  );
  const socket = index < 0 ? transport_socket : transport_socket_matches[index]?.transport_socket;
  if (isPlaintext(socket)) return undefined;
  const context = unpack(socket?.typed_config, UPSTREAM);
  if (!context) throw unknownSocket(socket);
  return within(cluster, context, ...(index < 0 ? [] : ["transport_socket_matches", index]), "transport_socket");
}
