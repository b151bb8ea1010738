import type { Question, Target } from "../evidence/question.js";
import { workloadLabel } from "../mesh/kube/workloads.js";
import { statusName } from "../mesh/statuses.js";
import { hostPort } from "../support/ip.js";

export function describeTarget(target: Target): string {
  if (target.type === "workload") return workloadLabel(target);
  if (target.type === "part") return `namespace ${target.namespace}`;
  if (target.type === "service") return `svc/${target.name}${target.port === undefined ? "" : `:${target.port}`}`;
  const { protocol, scheme, host, port, method, path, query } = target;
  const address = `${scheme}://${protocol === "http" ? hostPort(host, port).replace(/:80$/, "") : hostPort(host, port)}`;
  if (protocol === "tcp") return address;
  const search =
    query.length > 0 ? `?${new URLSearchParams(query.map(([name, value]): [string, string] => [name, value]))}` : "";
  return `${protocol === "http" ? `${method} ` : ""}${address}${path}${search}`;
}

export function describeQuestion({ target, from, namespace, status }: Question): string {
  const where = target.type === "call" || target.namespace === namespace ? "" : ` in ${target.namespace}`;
  const caller = from ? ` from ${workloadLabel(from)} in ${namespace}` : where ? "" : ` in ${namespace}`;
  return `${describeTarget(target)}${where}${caller}${status ? `, which gave ${statusName(status)}` : ""}`;
}

export function assumedCallerNote({ assumedCaller }: { assumedCaller?: string }, { target }: Question): string[] {
  if (!assumedCaller) return [];
  const who = /^\w+\//.test(assumedCaller)
    ? `${assumedCaller}, the only other meshed workload in its namespace`
    : assumedCaller;
  return [
    `No --from was given, so the caller${target.type === "workload" ? " of its Services" : ""} is assumed to be ${who}. ` +
      "Another caller could differ in authorization and rate limits (by identity and address), in the routes that it is given (by namespace), " +
      "in node-local and zone endpoints, and in its own proxy's state.",
  ];
}
