import { readFileSync } from "node:fs";
import { Agent as HttpAgent, type OutgoingHttpHeaders, validateHeaderValue } from "node:http";
import type { RequestOptions } from "node:https";
import { createSecureContext } from "node:tls";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { messageOf, UsageError, UserFacingError } from "../support/errors.js";
import { cidrContains, isIP } from "../support/ip.js";
import { runCredentialPlugin } from "./exec-credential.js";
import type { Environment, KubeContext, UserEntry } from "./kubeconfig.js";
import { PacedAgent } from "./paced-agent.js";

export interface KubeConnection {
  /** The server's URL, with any path prefix and without credentials or a final slash. */
  server: string;
  headers: OutgoingHttpHeaders;
  auth?: string;
  agent: HttpAgent;
}

const base64 = (text: string): string => Buffer.from(text).toString("base64");
/** Node sends each character of a header as one byte, and the API server reads UTF-8. */
const asHeader = (text: string): string => Buffer.from(text).toString("latin1");

function proxyFromEnvironment(server: URL, env: Environment): string | undefined {
  const host = server.hostname.replace(/^\[|\]$/g, "");
  const bypasses = (entry: string): boolean => {
    if (isIP(entry.split("/")[0] ?? "")) return isIP(host) && cidrContains(entry, host);
    const domain = entry.replace(/^\*?\./, "");
    return entry === "*" || [host, server.host].some((name) => name === domain || name.endsWith(`.${domain}`));
  };
  const exempt = ["localhost", "127.0.0.0/8", "::1", ...(env.NO_PROXY ?? env.no_proxy ?? "").split(",")];
  if (exempt.some((entry) => bypasses(entry.trim()))) return undefined;
  const proxy =
    server.protocol === "https:" ? (env.HTTPS_PROXY ?? env.https_proxy) : (env.HTTP_PROXY ?? env.http_proxy);
  return proxy && !proxy.includes("://") ? `http://${proxy}` : proxy || undefined;
}

/** Replaces the ways to log in that the client library gets wrong with the token or certificate that they yield. */
async function resolveUser({ user, cluster }: KubeContext, env: Environment, signal: AbortSignal): Promise<UserEntry> {
  const { exec, tokenFile, as: _, ...resolved } = user;
  if (tokenFile) resolved.token = readFileSync(tokenFile, "utf8").trim();
  if (!exec || resolved.token) return resolved;
  const { token, clientCertificateData, clientKeyData } = await runCredentialPlugin(exec, cluster, env, signal);
  if (!clientCertificateData || !clientKeyData) return { ...resolved, token };
  return { token, "client-certificate-data": base64(clientCertificateData), "client-key-data": base64(clientKeyData) };
}

async function open(context: KubeContext, env: Environment, signal: AbortSignal): Promise<KubeConnection> {
  const url = new URL(context.cluster.server);
  const plain = url.protocol === "http:";
  const proxy = context.cluster["proxy-url"] ?? proxyFromEnvironment(url, env);
  const cluster = { ...context.cluster, "proxy-url": proxy, ...(plain && { "insecure-skip-tls-verify": true }) };
  const config = new KubeConfig();
  config.loadFromString(
    JSON.stringify({
      "current-context": "it",
      contexts: [{ name: "it", context: { cluster: "it", user: "it" } }],
      clusters: [{ name: "it", cluster }],
      users: [{ name: "it", user: await resolveUser(context, env, signal) }],
    }),
  );
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  const { ca, cert, key, rejectUnauthorized, servername } = options;
  // The library's own agent parses the certificates anew for each connection, and keeps none alive.
  const direct = (): HttpAgent =>
    plain
      ? new HttpAgent({ keepAlive: true })
      : new PacedAgent({
          keepAlive: true,
          secureContext: createSecureContext({ ca, cert, key }),
          rejectUnauthorized: rejectUnauthorized ?? true,
          ...(servername && { servername }),
        });
  const { as, "as-groups": groups } = context.user;
  const headers: OutgoingHttpHeaders = {
    ...(options.headers as OutgoingHttpHeaders),
    "user-agent": "meshdx",
    ...(as && { "impersonate-user": asHeader(as) }),
    ...(groups?.length && { "impersonate-group": groups.map(asHeader) }),
  };
  for (const [name, value] of Object.entries(headers)) validateHeaderValue(name, String(value));
  return {
    server: `${url.origin}${url.pathname}`.replace(/\/$/, ""),
    headers,
    auth: options.auth ?? undefined,
    agent: proxy ? (options.agent as HttpAgent) : direct(),
  };
}

export async function connect(context: KubeContext, env: Environment, signal: AbortSignal): Promise<KubeConnection> {
  try {
    return await open(context, env, signal);
  } catch (error) {
    if (error instanceof UserFacingError) throw error;
    throw new UsageError(
      `The credentials of context "${context.name}" cannot be used: ${messageOf(error)}.`,
      "Check them with: kubectl auth whoami",
    );
  }
}
