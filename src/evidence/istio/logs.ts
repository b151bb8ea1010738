import { redactText } from "../envoy/redact.js";
import { XDS_TYPES, type XdsType, xdsTypeOf } from "../envoy/resources.js";
import type { KubeObject } from "../kube-objects.js";
import type { Query } from "../query.js";

// Only rejections are kept of a log: the rest holds URLs, headers and the proxy's environment.

/** The last rejection of one type, which is logged again at each push. Times are in Unix milliseconds. */
export interface Logged {
  text: string;
  /** When these words were first logged, with no others since. */
  firstAt: number;
  lastAt: number;
}

export type LoggedByType = Partial<Record<XdsType, Logged>>;

export interface ProxyLog {
  rejections: LoggedByType;
  /** The time of the first line that was read. Zero where that is the container's first. */
  from: number;
}

const PROXY_LINES = 1000;
const ISTIOD_LINES = 20_000;
const MOST_BYTES = 2 ** 20;

/** A breach of a constraint starts with a marker that varies, and with whichever resource came first. */
export const gistOf = (text: string): string =>
  text.replace(/goo\.gle\/debug.*?(?=Proto constraint validation failed|$)/gs, "").trim();

interface Entry {
  at: number;
  /** Who logged it, as in "envoy config". */
  scope: string;
  message: string;
}

function jsonEntry(line: string): Entry | undefined {
  try {
    const { time, scope, msg } = JSON.parse(line);
    return typeof msg === "string" ? { at: Date.parse(time), scope: String(scope), message: msg } : undefined;
  } catch {
    return undefined;
  }
}

/** An entry is time, level, scope and message, between tabs or as JSON. Only the first form spans lines. */
function entriesIn(answer: unknown): Entry[] {
  if (typeof answer !== "string") throw new Error("the pod is gone");
  const entries: Entry[] = [];
  let open: Entry | undefined;
  for (const line of answer.split("\n")) {
    const [, time, scope = "", message = ""] = /^(\d{4}-\S+Z)\t\w+\t(?:([^\t]*)\t)?(.*)/s.exec(line) ?? [];
    const entry = time ? { at: Date.parse(time), scope, message } : line.startsWith('{"') && jsonEntry(line);
    if (entry) entries.push(entry);
    else if (open) open.message += `\n${line}`;
    if (entry) open = time ? entry : undefined;
    // Envoy ends each of its entries so, and what follows is the access log.
    if (/\tthread=\d+$/.test(line)) open = undefined;
  }
  return entries;
}

function note(into: LoggedByType, type: XdsType, said: string, at: number): void {
  const text = redactText(said.replace(/\tthread=\d+$/, "").trim());
  const before = into[type];
  into[type] = { text, firstAt: before && gistOf(before.text) === gistOf(text) ? before.firstAt : at, lastAt: at };
}

function logQuery<T>(
  topic: string,
  { metadata: { namespace, name } }: KubeObject,
  parameters: Record<string, string>,
  keep: (answer: unknown) => T,
): Query<T> {
  const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/pods/${encodeURIComponent(name)}/log`;
  return {
    key: `log ${namespace}/${name} rejections ${parameters.sinceTime ?? ""}`.trim(),
    what: `${topic} ${namespace}/${name}`,
    request: { probe: "kube", asText: true, paths: [`${path}?${new URLSearchParams(parameters)}`] },
    keep,
    decode: (kept) => kept as T,
  };
}

/** The end of a proxy's log or, with `since`, what it logged from then on. */
export function proxyLog(pod: KubeObject, since?: number): Query<ProxyLog> {
  const part: Record<string, string> =
    since === undefined
      ? { tailLines: String(PROXY_LINES) }
      : { sinceTime: new Date(since).toISOString().replace(/\.\d+/, ""), limitBytes: String(MOST_BYTES) };
  return logQuery("proxy-log", pod, { container: "istio-proxy", timestamps: "true", ...part }, (answer) => {
    // The kubelet's times are asked for because an access log's lines have none that can be relied on.
    const entries = entriesIn(typeof answer === "string" ? answer.replace(/^\S+ /gm, "") : answer);
    const rejections: LoggedByType = {};
    for (const { at, scope, message } of entries) {
      const [, url = "", text] = /^(?:gRPC|delta) config for (\S+) rejected: (.*)/s.exec(message) ?? [];
      const type = scope.startsWith("envoy config") ? xdsTypeOf(url) : undefined;
      if (type && text) note(rejections, type, text, at);
    }
    const isWhole = entries.some(({ scope, message }) => `${scope} ${message}`.includes("Envoy command: "));
    return { rejections, from: isWhole ? 0 : Date.parse(String(answer).split(" ", 1)[0] ?? "") || Date.now() };
  });
}

/** What one replica logged of rejections, by proxy. It cuts a text at 4096 bytes. */
export function istiodLog(replica: KubeObject): Query<Record<string, LoggedByType>> {
  return logQuery("istiod-log", replica, { container: "discovery", tailLines: String(ISTIOD_LINES) }, (answer) => {
    const byProxy = new Map<string, LoggedByType>();
    for (const { at, message } of entriesIn(answer)) {
      const [, short = "", proxy, text] = /^ADS:(\w+): ACK ERROR (\S+)-\d+ \w+:(.*)/s.exec(message) ?? [];
      const type = XDS_TYPES.find((each) => each === short.toLowerCase());
      if (!type || !proxy || !text) continue;
      const logged = byProxy.get(proxy) ?? {};
      byProxy.set(proxy, logged);
      note(logged, type, text, at);
    }
    return Object.fromEntries(byProxy);
  });
}
