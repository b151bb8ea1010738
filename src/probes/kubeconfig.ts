import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { load, YAMLException } from "js-yaml";
import { isRecord } from "../support/collections.js";
import { codeOf, UsageError } from "../support/errors.js";
import { suggestion } from "../support/nearest.js";
import { listOf } from "../support/text.js";

export type Environment = Readonly<Record<string, string | undefined>>;

export interface KubeFlags {
  kubeconfig?: string;
  context?: string;
  as?: string;
  asGroup?: string[];
}

export interface ClusterEntry {
  server: string;
  "certificate-authority"?: string;
  "certificate-authority-data"?: string;
  "insecure-skip-tls-verify"?: boolean;
  "tls-server-name"?: string;
  "proxy-url"?: string;
}

export interface ExecEntry {
  apiVersion?: string;
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  provideClusterInfo?: boolean;
}

export interface UserEntry {
  "client-certificate"?: string;
  "client-certificate-data"?: string;
  "client-key"?: string;
  "client-key-data"?: string;
  token?: string;
  tokenFile?: string;
  username?: string;
  password?: string;
  "auth-provider"?: unknown;
  exec?: ExecEntry;
  as?: string;
  "as-groups"?: string[];
}

export interface KubeContext {
  name: string;
  namespace: string;
  cluster: ClusterEntry;
  user: UserEntry;
}

interface ConfigFile {
  path: string;
  content: Record<string, unknown>;
}

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";
const PATH_FIELDS = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

function readConfigFile(path: string): ConfigFile {
  let text: string;
  try {
    text = new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw new UsageError(
      `Cannot read the kubeconfig ${path} (${codeOf(error)}).`,
      "Check --kubeconfig and KUBECONFIG.",
    );
  }
  let where = "";
  try {
    // With `json`, a repeated key overrides the earlier one, as in kubectl.
    const content: unknown = load(text, { json: true }) ?? {};
    if (isRecord(content)) return { path, content };
  } catch (error) {
    // The parser's own message quotes the line, which may hold a key.
    if (error instanceof YAMLException && error.mark) where = ` (line ${error.mark.line + 1})`;
  }
  throw new UsageError(
    `The kubeconfig ${path} is not a YAML mapping in UTF-8${where}.`,
    "Check it with: kubectl config view",
  );
}

/** As in kubectl, the first file to define a name wins, and paths are relative to that file. */
function entries(
  files: readonly ConfigFile[],
  kind: "context" | "cluster" | "user",
): Map<string, Record<string, unknown>> {
  const found = new Map<string, Record<string, unknown>>();
  for (const { path, content } of files) {
    const items = content[`${kind}s`];
    for (const item of Array.isArray(items) ? items.filter(isRecord) : []) {
      const entry = isRecord(item[kind]) ? { ...item[kind] } : {};
      for (const field of PATH_FIELDS) if (entry[field]) entry[field] = resolve(dirname(path), String(entry[field]));
      if (isRecord(entry.exec) && String(entry.exec.command).includes("/")) {
        entry.exec = { ...entry.exec, command: resolve(dirname(path), String(entry.exec.command)) };
      }
      if (!found.has(String(item.name))) found.set(String(item.name), entry);
    }
  }
  return found;
}

function selectContext(files: readonly ConfigFile[], wanted: string | undefined): KubeContext {
  const contexts = entries(files, "context");
  const known = `The kubeconfig has ${contexts.size === 0 ? "no contexts" : listOf([...contexts.keys()], 8)}.`;
  const name = wanted || String(files.map(({ content }) => content["current-context"]).find(Boolean) ?? "");
  if (name === "") throw new UsageError("The kubeconfig has no current context.", `Pass --context. ${known}`);
  const context = contexts.get(name);
  if (!context) throw new UsageError(`There is no context "${name}".`, `${suggestion(name, contexts.keys())}${known}`);
  const cluster = entries(files, "cluster").get(String(context.cluster));
  const user = context.user ? entries(files, "user").get(String(context.user)) : {};
  const mend = "Check it with: kubectl config view --minify";
  if (typeof cluster?.server !== "string")
    throw new UsageError(`Context "${name}" names no cluster with a server.`, mend);
  if (!user) throw new UsageError(`Context "${name}" names the user "${context.user}", who is not defined.`, mend);
  const server = cluster.server.includes("://") ? cluster.server : `https://${cluster.server}`;
  if (!URL.canParse(server) || !/^https?:/.test(server))
    throw new UsageError(`The server of context "${name}" is not a URL.`, mend);
  return { name, namespace: String(context.namespace || "default"), cluster: { ...cluster, server }, user };
}

function inClusterContext(env: Environment): KubeContext | undefined {
  const host = env.KUBERNETES_SERVICE_HOST;
  if (!host || !existsSync(`${SERVICE_ACCOUNT}/token`)) return undefined;
  const server = `https://${host.includes(":") ? `[${host}]` : host}:${env.KUBERNETES_SERVICE_PORT ?? 443}`;
  return {
    name: "in-cluster",
    namespace: readFileSync(`${SERVICE_ACCOUNT}/namespace`, "utf8").trim(),
    cluster: { server, "certificate-authority": `${SERVICE_ACCOUNT}/ca.crt` },
    user: { tokenFile: `${SERVICE_ACCOUNT}/token` },
  };
}

/** Follows kubectl's loading rules, which the client library does not; and never falls back to localhost:8080. */
export function loadContext(flags: KubeFlags, env: Environment): KubeContext {
  const candidates = env.KUBECONFIG
    ? env.KUBECONFIG.split(delimiter)
    : [join(env.HOME ?? homedir(), ".kube", "config")];
  const paths = flags.kubeconfig ? [flags.kubeconfig] : candidates.filter((path) => path !== "" && existsSync(path));
  const context = paths.length > 0 ? selectContext(paths.map(readConfigFile), flags.context) : inClusterContext(env);
  if (!context) {
    throw new UsageError(
      `There is no kubeconfig at ${listOf(candidates)}.`,
      "Pass --kubeconfig or set KUBECONFIG. To try meshdx without a cluster, run: meshdx demo",
    );
  }
  const as = flags.as ?? context.user.as;
  const groups = flags.asGroup?.length ? flags.asGroup : context.user["as-groups"];
  if (groups?.length && !as)
    throw new UsageError("--as-group needs --as.", "Kubernetes impersonates groups only with a user.");
  return { ...context, user: { ...context.user, as, "as-groups": groups } };
}
