import { optional } from "../../evidence/attempt.js";
import { referencesOf } from "../../evidence/envoy/references.js";
import type { Resource } from "../../evidence/envoy/resources.js";
import type { Evidence } from "../../evidence/evidence.js";
import { entrancesOf, servedTraceOf, traceOf } from "../../mesh/envoy/passage.js";
import type { Trace } from "../../mesh/envoy/trace/types.js";
import { NO_LISTENER } from "./behavior/call-no-listener.js";
import { type Asked, scopeOf } from "./call-subjects.js";

/** What a trace used, or looked for and did not find. */
function scopesOn({ listener, chain, table, legs }: Trace): string[] {
  const inChain = (path: readonly unknown[]): boolean => chain?.path.every((step, at) => step === path[at]) ?? false;
  const needed = [
    ...(listener ? referencesOf(listener).filter(({ path }) => inChain(path)) : []),
    ...legs.flatMap(({ cluster }) => (cluster ? referencesOf(cluster.resource) : [])),
  ].filter(({ use }) => use === "config");
  const used = [listener, table?.resource].flatMap((resource) => resource ?? []);
  return [...used, ...needed, ...legs.map(({ name }) => ({ type: "cds" as const, name }))].map(scopeOf);
}

/** The scopes of the faults that this resource's state can cause. Empty when it is not on the call's path. */
export function bearingOf(resource: Resource, { question }: Asked, evidence: Evidence): string[] {
  const scope = scopeOf(resource);
  if (resource.type === "lds") return entrancesOf(question, [resource]).length > 0 ? [scope, NO_LISTENER] : [];
  const traces = [optional(() => traceOf(question, evidence)), optional(() => servedTraceOf(question, evidence))];
  return traces.some((trace) => trace && scopesOn(trace).includes(scope)) ? [scope] : [];
}
