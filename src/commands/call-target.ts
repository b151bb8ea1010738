import type { CallProtocol, CallTarget, Status } from "../evidence/question.js";
import { isCredentialName, type NameValue, type Redactor } from "../evidence/redactor.js";
import { UsageError } from "../support/errors.js";
import { GRPC_CODES, parseGrpcCode } from "../support/grpc-codes.js";
import { canonicalIp, splitHostPort } from "../support/ip.js";
import { suggestion } from "../support/nearest.js";
import { pairsIn } from "../support/text.js";

// A call as the user types it. No message here quotes a header's value, a query or a password.

const SCHEMES: Record<string, { protocol: CallProtocol; port?: number }> = {
  http: { protocol: "http", port: 80 },
  h2c: { protocol: "http", port: 80 },
  grpc: { protocol: "grpc", port: 80 },
  https: { protocol: "tcp", port: 443 },
  tcp: { protocol: "tcp" },
};
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const ENVOY_FLAGS =
  "UH UF UO NR URX NC DT DC LH UT LR UR UC DI FI RL UAEX RLSE IH SI DPE UPE UMSDR OM DF DO DR RFCF NFCF UDO".split(" ");
const CALL_FORMS =
  "Write the call as it is dialled: http://web/books, grpc://web:9090/shop.Books/List or tcp://db:5432.";
const MOST_URL_LENGTH = 8192;

export function parseHeader(text: string): NameValue {
  const colon = text.indexOf(":", 1);
  const name = text
    .slice(0, Math.max(colon, 0))
    .trim()
    .toLowerCase()
    .replace(/^:authority$/, "host");
  if (!TOKEN.test(name)) throw new UsageError("A -H value is not a header.", "Write it as 'name: value', in quotes.");
  return [name, text.slice(colon + 1).trim()];
}

export function parseMethod(text: string): string {
  if (!TOKEN.test(text))
    throw new UsageError("The -X value is not an HTTP method.", "Write one word, such as GET or POST.");
  return text.toUpperCase();
}

/** As curl sends it: dot segments are resolved, and escapes are left as they were typed. */
function spellingOf(rest: string, redactor: Redactor): string | undefined {
  const { pathname, search } = new URL(
    `http://host${rest.replace(/[%\\']/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`)}`,
  );
  const typed = (text: string): string => text.replace(/%(25|5c|27)/g, decodeURIComponent);
  const query = typed(search).replace(/(?<=[?&])([^=&]*)=?([^&]*)/g, (pair, name: string, value: string) => {
    const isSecret = isCredentialName([...new URLSearchParams(name).keys()].join());
    return isSecret ? `${name}=${redactor.sentPart("query", name, value)}` : pair;
  });
  return search === "" && !/[%\\]/.test(rest) ? undefined : typed(pathname) + query;
}

function cookiesIn(headers: readonly NameValue[], redactor: Redactor): NameValue[] | undefined {
  const cookies = headers.flatMap(([name, line]) => (name === "cookie" ? pairsIn(line, /; */) : []));
  // A token that was pasted without its name would otherwise be stored as one.
  const named = cookies.filter(([, value]) => /[^=]/.test(value));
  return cookies.length === 0
    ? undefined
    : named.map(([name, value]) => [name, redactor.sentPart("cookie", name, value.replace(/^"(.*)"$/, "$1"))]);
}

export function parseCall(
  text: string,
  method: string | undefined,
  headerLines: readonly string[],
  redactor: Redactor,
): CallTarget {
  if (text.length > MOST_URL_LENGTH)
    throw new UsageError(`The target is over the limit of ${MOST_URL_LENGTH} characters.`, CALL_FORMS);
  const [, written = "http", userinfo, authority = "", rest = ""] =
    /^(?:([a-z][\w+.-]*):\/\/)?(?:([^/?#]*)@)?([^/?#]*)(.*)$/is.exec(text.trim()) ?? [];
  const scheme = written.toLowerCase();
  const known = Object.hasOwn(SCHEMES, scheme) ? SCHEMES[scheme] : undefined;
  if (!known)
    throw new UsageError(
      `meshdx does not know the scheme ${scheme}://.`,
      `${suggestion(scheme, Object.keys(SCHEMES))}Use http, h2c, grpc, https, or tcp for anything else.`,
    );
  const { host, port = known.port } = splitHostPort(authority.toLowerCase());
  const isAddress = authority.startsWith("[") && URL.canParse(`http://[${host}]`);
  if (!isAddress && !/^([\w-]{1,63}\.)*[\w-]{1,63}\.?$/.test(host))
    throw new UsageError("The target has no valid host name.", CALL_FORMS);
  if (/^[\d.]+$/.test(host) && !/^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.|$)){4}$/.test(host))
    throw new UsageError(`${host} is not an IP address.`, CALL_FORMS);
  if (!port) throw new UsageError(`The target needs a port from 1 to 65535 after ${host}.`, CALL_FORMS);

  const { pathname, searchParams } = new URL(`http://host${rest}`);
  const headers = headerLines.map(parseHeader);
  if (userinfo) headers.push(["authorization", `Basic ${Buffer.from(userinfo).toString("base64")}`]);
  const sendsGrpc = headers.some(
    ([name, value]) => name === "content-type" && /^application\/grpc($|[+;])/.test(value),
  );
  const protocol = scheme === "h2c" && sendsGrpc ? "grpc" : known.protocol;
  if (protocol === "grpc" && !/^\/[^/]+\/[^/]+$/.test(pathname)) {
    throw new UsageError(
      "A gRPC call needs its service and method, since routes match on them.",
      `Write grpc://${authority}/package.Service/Method, or svc/NAME:PORT for every route.`,
    );
  }
  if (protocol === "grpc" && !sendsGrpc) headers.push(["content-type", "application/grpc"]);
  const verb = parseMethod(method ?? "GET");
  return {
    type: "call",
    protocol,
    scheme,
    host: canonicalIp(host),
    port,
    // gRPC is always POST, whatever a script that handles every kind of call passes.
    method: protocol === "grpc" ? "POST" : verb,
    path: pathname,
    query: redactor.sent([...searchParams]),
    headers: redactor.sent(headers),
    spelling: spellingOf(rest, redactor),
    cookies: cookiesIn(headers, redactor),
  };
}

export function parseStatus(text: string, protocol: CallProtocol): Status {
  const word = text.trim().toLowerCase();
  if (/^[1-5]\d\d$/.test(word)) return { type: "http", code: Number(word) };
  // 000 is how curl prints a failed connection.
  if (word === "reset" || word === "000") return { type: "reset" };
  if (word === "timeout") return { type: "timeout" };
  const code = protocol === "grpc" && /^\d\d?$/.test(word) ? GRPC_CODES[Number(word)] : parseGrpcCode(word);
  if (code) return { type: "grpc", code };
  if (ENVOY_FLAGS.includes(word.toUpperCase())) return { type: "envoy-flag", flag: word.toUpperCase() };
  throw new UsageError(
    `"${text}" is not a status.`,
    `${suggestion(word, [...GRPC_CODES, "reset", "timeout"])}--status takes an HTTP code, a gRPC code's name, reset, timeout or an Envoy response flag.`,
  );
}
