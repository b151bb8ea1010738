import type { ServiceTarget, WorkloadKind, WorkloadName } from "../evidence/question.js";
import { UsageError } from "../support/errors.js";
import { splitHostPort } from "../support/ip.js";
import { nearest } from "../support/nearest.js";

// Kubernetes names as people type them: deploy/client, svc/web.shop:80.

const KINDS: Record<WorkloadKind | "Service", string[]> = {
  Service: ["svc", "service", "services"],
  Deployment: ["deploy", "deployment", "deployments"],
  StatefulSet: ["sts", "statefulset", "statefulsets"],
  DaemonSet: ["ds", "daemonset", "daemonsets"],
  Job: ["job", "jobs"],
  Pod: ["pod", "pods", "po"],
};
const OTHER_KINDS = /^(rs|replicasets?|cj|cronjobs?|ns|namespaces?|rollouts?|ing|ingress)$/;
const WORKLOAD_FORMS =
  "Write deploy/NAME, sts/NAME, ds/NAME, job/NAME or pod/NAME, with .NAMESPACE after it if you like.";
const LABEL = /^[a-z0-9]([a-z0-9-]{0,251}[a-z0-9])?$/;

const prefixOf = (text: string): string =>
  (/^([\w.]+)\//.exec(text)?.[1] ?? "").toLowerCase().replace(/\.(apps|batch)$/, "");

export function kindOf(text: string): WorkloadKind | "Service" | undefined {
  return (Object.keys(KINDS) as (keyof typeof KINDS)[]).find((kind) => KINDS[kind].includes(prefixOf(text)));
}

/** "deplyo/web" would otherwise be read as a call to the host "deplyo", and diagnosed as a missing Service. */
export function refuseMistypedKind(text: string): void {
  const prefix = prefixOf(text);
  const meant =
    prefix.length > 3 || /^[svc]{3}$/.test(prefix) ? nearest(prefix, Object.values(KINDS).flat()) : undefined;
  if (!meant && !OTHER_KINDS.test(prefix)) return;
  throw new UsageError(
    `"${prefix}/" is not a kind that meshdx takes.`,
    `${meant ? `Did you mean ${meant}/?` : WORKLOAD_FORMS} For a host of that name, start with http://.`,
  );
}

export function checkNamespace(namespace: string): string {
  if (LABEL.test(namespace) && namespace.length <= 63) return namespace;
  throw new UsageError(`"${namespace}" is not a namespace's name.`, "It takes lower-case letters, digits and hyphens.");
}

function splitName(text: string, namespace: string): { name: string; namespace: string } {
  const labels = text.split(".");
  if (!labels.every((label) => LABEL.test(label))) {
    throw new UsageError(
      `"${text}" is not NAME or NAME.NAMESPACE.`,
      "Names take lower-case letters, digits and hyphens.",
    );
  }
  // A name that itself holds dots needs its namespace after it.
  return labels.length === 1
    ? { name: text, namespace }
    : { name: labels.slice(0, -1).join("."), namespace: labels.at(-1) ?? namespace };
}

export function parseWorkload(text: string, namespace: string): WorkloadName {
  const kind = kindOf(text);
  if (!kind || kind === "Service")
    throw new UsageError(
      `"${text}" is not a workload.`,
      /^[a-z0-9.-]+$/.test(text) ? `Add its kind, as in deploy/${text}.` : WORKLOAD_FORMS,
    );
  return { kind, ...splitName(text.slice(text.indexOf("/") + 1), namespace) };
}

/** Reads svc/NAME[.NAMESPACE][:PORT], where the port is a number or a name. */
export function parseService(text: string, namespace: string): ServiceTarget {
  const authority = text.slice(text.indexOf("/") + 1);
  const { host, port } = splitHostPort(authority);
  const service = {
    type: "service" as const,
    ...splitName(host.replace(/^([^.]+\.[^.]+)\.svc(\..*)?$/, "$1"), namespace),
  };
  if (!Number.isNaN(port)) return { ...service, port };
  const portName = authority.slice(host.length + 1);
  if (LABEL.test(portName) && /[a-z]/.test(portName)) return { ...service, port: portName };
  throw new UsageError(`"${portName}" is not a port.`, "Write a number from 1 to 65535, or the port's name.");
}
