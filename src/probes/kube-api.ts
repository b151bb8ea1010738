import { once } from "node:events";
import { type ClientRequest, request as httpRequest, type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import { request as httpsRequest } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { type Gap, gap, type Observation, observed } from "../evidence/observation.js";
import { isRecord } from "../support/collections.js";
import { codeOf, messageOf } from "../support/errors.js";
import { readBody } from "./http-body.js";
import type { KubeConnection } from "./kube-connection.js";

export interface KubeRequest {
  method?: string;
  path: string;
  headers?: OutgoingHttpHeaders;
  body?: Uint8Array;
}

const LOG_IN = "Log in again, and check with: kubectl auth whoami";
/** Every cluster serves these lists, even of a namespace that does not exist, so a 404 does not mean "none". */
const BUILT_IN_LIST = /^\/(api|apis\/(apps|batch|discovery\.k8s\.io))\/v1(\/namespaces\/[^/]+)?\/\w+(\?|$)/;

/** The far side may close an idle connection just as it is used again. A read can then simply be sent anew. */
export const metStaleSocket = (request: ClientRequest | undefined, error: unknown): boolean =>
  request?.method === "GET" && request.reusedSocket && codeOf(error) === "ECONNRESET";

/** Resolves once the headers have arrived, so that the caller may stream the body. */
export async function sendToApi(
  connection: KubeConnection,
  request: KubeRequest,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const { server, headers, auth, agent } = connection;
  const send = server.startsWith("https:") ? httpsRequest : httpRequest;
  const options = { method: request.method, headers: { ...headers, ...request.headers }, auth, agent, signal };
  const outgoing = send(server + request.path, options).end(request.body);
  // Once there is a response, a failure also destroys that, and its reader reports it.
  outgoing.on("error", () => {});
  try {
    const [response] = await once(outgoing, "response");
    return response as IncomingMessage;
  } catch (error) {
    if (metStaleSocket(outgoing, error)) return sendToApi(connection, request, signal);
    throw error;
  }
}

export function jsonObject(body: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(body);
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function statusMessage(body: string): string | undefined {
  const message = jsonObject(body)?.message;
  return typeof message === "string" ? message : undefined;
}

function notKubernetes({ server }: KubeConnection): Gap {
  return gap("undecodable", `${server} did not answer as Kubernetes does`, {
    help: "Check that it is a Kubernetes API server, with: kubectl cluster-info",
  });
}

const LOGIN_REFUSED = "the API server rejected the credentials, which have expired or are wrong";

export const isLoginRefused = (answer: Observation<unknown>): boolean => !answer.ok && answer.detail === LOGIN_REFUSED;

/** Words an HTTP error from the API server. */
export function refusalGap(status: number | undefined, body: string): Gap {
  const message = statusMessage(body) ?? `HTTP ${status}`;
  if (status === 401) {
    return gap("unreachable", LOGIN_REFUSED, {
      help: LOG_IN,
    });
  }
  if (status === 403) {
    return gap("denied", message, {
      help: "Check -n and --context, or ask for this right. docs/access.md has the role.",
    });
  }
  return gap("unreachable", `the API server answered: ${message}`);
}

/** Words a failure to get any answer from the API server. */
export function transportGap({ server }: KubeConnection, error: unknown): Gap {
  const code = codeOf(error) ?? "";
  const detail = `cannot reach the API server at ${server}: ${/^ERR_SSL|^EPROTO/.test(code) ? code : messageOf(error)}`;
  if (/ALERT/.test(code)) return gap("unreachable", detail, { help: `It refused the client certificate. ${LOG_IN}` });
  const help = /CERT|SIGNATURE/.test(code)
    ? "Its certificate does not fit the kubeconfig. Check --context, or fetch the kubeconfig again."
    : "Check --context, the VPN and that the cluster is up, with: kubectl cluster-info";
  return gap("unreachable", detail, { help });
}

const PAGE_SIZE = 500;
const FIRST_BACK_OFF_MS = 250;

/** An API server that sheds load says when to come back. The deadline ends the retries. */
export async function sendPatiently(
  connection: KubeConnection,
  request: KubeRequest,
  signal: AbortSignal,
): Promise<{ response: IncomingMessage; body: string }> {
  for (let backOffMs = FIRST_BACK_OFF_MS; ; backOffMs *= 2) {
    const response = await sendToApi(connection, request, signal);
    const body = await readBody(response);
    if (response.statusCode !== 429) return { response, body };
    const askedMs = Number(response.headers["retry-after"]) * 1000 || 0;
    // The jitter keeps our own waiting requests from coming back at once.
    await sleep(Math.min(60_000, Math.max(askedMs, backOffMs)) * (1 + Math.random() / 4), undefined, { signal });
  }
}

async function readPage(
  connection: KubeConnection,
  path: string,
  asText: boolean | undefined,
  signal: AbortSignal,
): Promise<Observation<unknown>> {
  const headers = { accept: "application/json, */*", "accept-encoding": "gzip" };
  let answer: Awaited<ReturnType<typeof sendPatiently>>;
  try {
    answer = await sendPatiently(connection, { path, headers }, signal);
  } catch (error) {
    return transportGap(connection, error);
  }
  const { response, body } = answer;
  if (response.statusCode === 404) return BUILT_IN_LIST.test(path) ? notKubernetes(connection) : observed(null);
  if (response.statusCode === 410 && /[?&]continue=/.test(path))
    return gap("unreachable", "the list expired between two of its pages", {
      help: "Try again, with a narrower scope if the API server is slow.",
    });
  if (response.statusCode !== 200) return refusalGap(response.statusCode, body);
  if (asText) return observed(body);
  const object = jsonObject(body);
  // Other JSON has no items either, and would read as an empty list.
  return typeof object?.kind === "string" && object.kind !== "Status" ? observed(object) : notKubernetes(connection);
}

interface Page {
  metadata?: { continue?: string };
  items?: unknown[] | null;
}

/** The pages of a list are of one moment, and it is an answer only when all have come. */
async function readList(connection: KubeConnection, path: string, signal: AbortSignal): Promise<Observation<unknown>> {
  const pages: Page[] = [];
  let token: string | undefined;
  do {
    const paging = new URLSearchParams({ limit: String(PAGE_SIZE), ...(token && { continue: token }) });
    const page = await readPage(connection, `${path}${path.includes("?") ? "&" : "?"}${paging}`, false, signal);
    if (!page.ok || (page.value === null && !token)) return page;
    if (page.value === null) return gap("unreachable", "the list went away between two of its pages");
    pages.push(page.value as Page);
    token = pages.at(-1)?.metadata?.continue;
  } while (token);
  return observed({ ...pages[0], items: pages.flatMap(({ items }) => items ?? []) });
}

/** The JSON or text at the first path that exists, or null when each gives 404. */
export async function readFromApi(
  connection: KubeConnection,
  { paths, asText, isList }: { paths: readonly string[]; asText?: boolean; isList?: boolean },
  signal: AbortSignal,
): Promise<Observation<unknown>> {
  for (const path of paths) {
    const answer = await (isList ? readList(connection, path, signal) : readPage(connection, path, asText, signal));
    if (!answer.ok || answer.value !== null) return answer;
  }
  return observed(null);
}
