import { suggestion } from "../../../support/nearest.js";

// The %COMMAND(argument):length% syntax of access logs and added headers, with the commands of Envoy 1.40.

type Argument = "none" | "optional" | "needed";
interface Command {
  argument: Argument;
  takesLength: boolean;
}

/** A|B in braces stands for each of them. */
function expanded(names: string): string[] {
  const [, before, choices, after] = /^(.*?)\{(.*?)\}(.*)$/.exec(names) ?? [];
  return choices === undefined ? [names] : choices.split("|").flatMap((choice) => expanded(before + choice + after));
}

const GROUPS: [Argument, takesLength: boolean, names: string][] = [
  [
    "needed",
    true,
    `CEL TYPED_CEL COALESCE METADATA DYNAMIC_METADATA ENVIRONMENT {|UPSTREAM_}FILTER_STATE PER_REQUEST_STATE QUERY_PARAM
    REQ RESP TRAILER REQUEST_HEADER RESPONSE_{HEADER|TRAILER} STREAM_INFO_REQ`,
  ],
  ["needed", false, "{CLUSTER|UPSTREAM}_METADATA COMMON_DURATION"],
  ["optional", true, "PATH QUERY_PARAMS"],
  [
    "optional",
    false,
    `{DOWNSTREAM|DOWNSTREAM_DIRECT|UPSTREAM}_{LOCAL|REMOTE}_ADDRESS_WITHOUT_PORT {DOWN|UP}STREAM_PEER_CERT_V_{START|END}
    {START|EMIT}_TIME{|_LOCAL} GRPC_STATUS REQUESTED_SERVER_NAME RESPONSE_CODE_DETAILS`,
  ],
  [
    "none",
    false,
    `ACCESS_LOG_TYPE BYTES_{RECEIVED|RETRANSMITTED|SENT} CONNECTION_{ID|TERMINATION_DETAILS} CUSTOM_FLAGS DURATION HOSTNAME
    {FILTER_CHAIN|LISTENER|ROUTE|VIRTUAL_CLUSTER}_NAME GRPC_STATUS_NUMBER LOCAL_REPLY_BODY PACKETS_RETRANSMITTED PROTOCOL
    {REQUEST|RESPONSE}_{DURATION|TX_DURATION|HEADERS_BYTES} RESPONSE_{CODE|FLAGS|FLAGS_LONG|TRAILERS_BYTES}
    ROUNDTRIP_DURATION ROUTE_RESOLUTION_{COUNT|TIME_US} {SPAN|STREAM|TRACE|UNIQUE}_ID TLS_JA{3|4}_FINGERPRINT
    {DOWNSTREAM|DOWNSTREAM_DIRECT|UPSTREAM}_{LOCAL|REMOTE}_{ADDRESS|PORT}
    {DOWN|UP}STREAM_{DECOMPRESSED_HEADER|HEADER|WIRE}_BYTES_{RECEIVED|SENT} {DOWN|UP}STREAM_{LOCAL|PEER}_{DNS|IP|URI}_SAN
    {DOWN|UP}STREAM_{DETECTED_CLOSE_TYPE|LOCAL_CLOSE_REASON|TRANSPORT_FAILURE_REASON|PEER_CERT|PEER_ISSUER|PEER_SUBJECT}
    {DOWN|UP}STREAM_TLS_{CIPHER|GROUP|SESSION_ID|VERSION} DOWNSTREAM_{LOCAL|PEER}_{EMAIL|OTHERNAME}_SAN
    DOWNSTREAM_{CX_RTT|HANDSHAKE_DURATION|LOCAL_SUBJECT} {DOWNSTREAM_DIRECT_LOCAL|DOWNSTREAM_LOCAL|UPSTREAM_REMOTE}_ADDRESS_ENDPOINT_ID
    DOWNSTREAM_PEER_{CHAIN_FINGERPRINTS|FINGERPRINT}_{1|256} DOWNSTREAM_PEER_{CHAIN_SERIALS|ISSUER_FINGERPRINT_256|ISSUER_SERIAL|SERIAL}
    UPSTREAM_{CLUSTER|CLUSTER_RAW|HOST|PROTOCOL|REQUEST_ATTEMPT_COUNT|SERVER_NAME}
    UPSTREAM_CONNECTION_{ID|IDS_ATTEMPTED|POOL_READY_DURATION} UPSTREAM_{HOSTS_ATTEMPTED|HOST_NAME|HOST_NAMES_ATTEMPTED}{|_WITHOUT_PORT}`,
  ],
];

let table: Map<string, Command> | undefined;

export function formatCommands(): ReadonlyMap<string, Command> {
  table ??= new Map(
    GROUPS.flatMap(([argument, takesLength, names]) =>
      names
        .split(/\s+/)
        .flatMap(expanded)
        .map((name): [string, Command] => [name, { argument, takesLength }]),
    ),
  );
  return table;
}

export interface FormatFault {
  problem: string;
  /** A function, since a suggestion is slow to find. */
  help(): string;
  /** Set where the command is not known, which an extension or a newer Envoy could change. */
  unknown?: string;
}

function commandFault(name: string, argument = "", length?: string): FormatFault | undefined {
  const command = formatCommands().get(name);
  const fault = (problem: string, help: string): FormatFault => ({ problem: `%${name}% ${problem}`, help: () => help });
  if (!command) {
    const help = (): string => `${suggestion(name, formatCommands().keys())}A literal % is written %%.`;
    return { problem: `Envoy 1.40 has no command %${name}%`, help, unknown: name };
  }
  if (command.argument === "needed" && argument === "") return fault("needs an argument", `Write %${name}(…)%.`);
  if (command.argument === "none" && argument !== "") return fault("takes no argument", `Write %${name}%.`);
  if (length && !command.takesLength) return fault("takes no length", `Remove :${length}.`);
  if (/^(REQ|RESP|TRAILER)/.test(name) && argument.split("?").length > 2)
    return fault("takes at most two headers", "Write one header, or two as MAIN?OTHER.");
  return undefined;
}

const LONE_PERCENT: FormatFault = {
  problem: "a % starts no command",
  help: () => "Write a literal % as %%, and a command in capitals between two of them, as in %RESPONSE_CODE%.",
};

export function formatFaults(format: string): FormatFault[] {
  if (!format.includes("%")) return [];
  return [...format.matchAll(/%%|%([A-Z\d_]+)(?:\((.{0,2000}?)\))?(?::(\d+))?%|%/g)].flatMap(
    ([whole, name, argument, length]) =>
      whole === "%" ? [LONE_PERCENT] : name ? (commandFault(name, argument, length) ?? []) : [],
  );
}
