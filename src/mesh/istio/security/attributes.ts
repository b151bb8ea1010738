import { JWT_METADATA } from "../../../evidence/envoy/tokens.js";
import { wildcardMatches } from "../../../evidence/istio/wildcard.js";
import { cidrContains } from "../../../support/ip.js";
import { acceptedRe2 } from "../../../support/re2.js";
import { unknownStep } from "../../envoy/trace/logic.js";
import { headerValue, metadataAt, withoutQuery } from "../../envoy/trace/matchers.js";
import type { Stream } from "../../envoy/trace/types.js";

// What an AuthorizationPolicy can ask about a call, under the names that its `when` uses.

export interface Attribute {
  /** As in "the call's path". */
  noun: string;
  /** It says who calls, rather than what is asked for. */
  isSource?: boolean;
  isHttpOnly?: boolean;
  /** Empty where the call has none. */
  of(stream: Stream): string[];
  /** `namespace` is the policy's. By default a value may start or end with a wildcard. */
  matches?(written: string, actual: string, namespace: string): boolean;
}

const some = (value: string | undefined): string[] => (value ? [value] : []);

const peer =
  (pattern: RegExp) =>
  ({ tls }: Stream): string[] =>
    some(
      pattern
        .exec(tls?.principals[0] ?? "")
        ?.slice(1)
        .join("/"),
    );

function claim(keys: readonly string[], { metadata }: Stream): string[] {
  return [metadataAt([JWT_METADATA, "payload", ...keys], metadata)].flat().filter((each) => typeof each === "string");
}

function address(noun: string, pick: (stream: Stream) => string | undefined, isSource: boolean): Attribute {
  const of = (stream: Stream): string[] => {
    const ip = pick(stream);
    if (ip === undefined) throw unknownStep("source-ip", `a policy reads the ${noun}, which is not known`);
    return [ip];
  };
  return { noun, isSource, of, matches: (written, ip) => written === ip || cidrContains(written, ip) };
}

function fitsTemplate(template: string, path: string): boolean {
  const pattern = template.replace(
    /\{\*\*?\}|\W/g,
    (token) => ({ "{*}": "[^/]+", "{**}": ".*" })[token] ?? `\\${token}`,
  );
  return acceptedRe2(pattern).matches(path);
}

const ofToken = (noun: string, of: Attribute["of"]): Attribute => ({ noun, of, isHttpOnly: true });

const ATTRIBUTES: Record<string, Attribute> = {
  "source.principal": {
    noun: "identity",
    isSource: true,
    of: peer(/^spiffe:\/\/(.+)/),
    // In a policy, cluster.local stands for the mesh's own trust domain.
    matches: (written, actual) =>
      [actual, actual.replace(/^[^/]+/, "cluster.local")].some((each) => wildcardMatches(written, each)),
  },
  "source.namespace": { noun: "namespace", isSource: true, of: peer(/\/ns\/([^/]+)\//) },
  "source.serviceAccount": {
    noun: "service account",
    isSource: true,
    of: peer(/\/ns\/([^/]+)\/sa\/([^/]+)/),
    matches: (written, actual, namespace) => [written, `${namespace}/${written}`].includes(actual),
  },
  "source.ip": address("source address", ({ sourceIp }) => sourceIp, true),
  "remote.ip": address("client address", ({ remoteIp }) => remoteIp, true),
  "destination.ip": address("destination address", ({ ip }) => ip, false),
  "destination.port": { noun: "port", of: ({ port }) => [String(port)] },
  "connection.sni": { noun: "server name", of: ({ sni }) => some(sni) },
  "request.auth.principal": ofToken("request principal", (stream) =>
    claim(["iss"], stream).flatMap((issuer) => claim(["sub"], stream).map((subject) => `${issuer}/${subject}`)),
  ),
  "request.auth.audiences": ofToken("token audience", (stream) => claim(["aud"], stream)),
  "request.auth.presenter": ofToken("token presenter", (stream) => claim(["azp"], stream)),
  host: {
    noun: "host",
    isHttpOnly: true,
    of: ({ request }) => some(request?.authority),
    matches: (written, actual) => wildcardMatches(written.toLowerCase(), actual.toLowerCase()),
  },
  method: { noun: "method", isHttpOnly: true, of: ({ request }) => some(request?.method) },
  path: {
    noun: "path",
    isHttpOnly: true,
    of: ({ request }) => some(request && withoutQuery(request.path)),
    matches: (written, actual) =>
      /\{\*\*?\}/.test(written) ? fitsTemplate(written, actual) : wildcardMatches(written, actual),
  },
};

/** The attribute behind each field of a rule's `from` and `to`. Each has a twin that starts with "not". */
export const FIELD_KEYS: Readonly<Record<string, string>> = {
  principals: "source.principal",
  requestPrincipals: "request.auth.principal",
  namespaces: "source.namespace",
  serviceAccounts: "source.serviceAccount",
  ipBlocks: "source.ip",
  remoteIpBlocks: "remote.ip",
  hosts: "host",
  ports: "destination.port",
  methods: "method",
  paths: "path",
};

export function attributeOf(key: string): Attribute {
  const names = [...key.matchAll(/\[(.*?)\]/g)].map(([, name = ""]) => name);
  if (key.startsWith("request.auth.claims["))
    return ofToken(`claim ${names.join(".")}`, (stream) => claim(names, stream));
  if (key.startsWith("request.headers[")) {
    const name = names.join().toLowerCase();
    return { noun: `header ${name}`, isHttpOnly: true, of: (stream) => some(headerValue(name, stream)) };
  }
  const unknown = (): never => {
    throw unknownStep(`attribute ${key}`, `a policy reads ${key}, which is not modelled`);
  };
  return (Object.hasOwn(ATTRIBUTES, key) && ATTRIBUTES[key]) || { noun: key, of: unknown };
}
