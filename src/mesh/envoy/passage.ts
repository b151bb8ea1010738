import { optional, together } from "../../evidence/attempt.js";
import { hostStates } from "../../evidence/envoy/admin.js";
import { adminOf } from "../../evidence/envoy/proxy.js";
import type { EnvoyQuestion } from "../../evidence/envoy/question.js";
import type { Resource, ResourceSet } from "../../evidence/envoy/resources.js";
import { derived } from "../../evidence/evidence.js";
import { uniqueBy } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { hostPort, isIP } from "../../support/ip.js";
import { listOf } from "../../support/text.js";
import { sentBy } from "./call.js";
import { Config, configOf } from "./config.js";
import { dumpOf, read, servedOf } from "./sync.js";
import { addressesOf, listenerAt } from "./trace/listener.js";
import { traceCall } from "./trace/trace.js";
import type { Arrival, Trace } from "./trace/types.js";
import type { Upstream } from "./trace/upstream.js";

// A call through an Envoy that is reached directly.

const ANY_ADDRESS = ["0.0.0.0", "::"];

export function listenerLabel({ name, body }: Resource<"lds">): string {
  const addresses = addressesOf(body).map(({ ip, port }) => hostPort(ip, port));
  return name && addresses.length > 0 ? `${name} (${listOf(addresses, 2)})` : name || listOf(addresses, 2);
}

/** The listeners that the call may be meant for, and the address at which it would reach each. */
export function entrancesOf(
  { target, listener: chosen }: EnvoyQuestion,
  listeners: readonly Resource<"lds">[],
): { listener: Resource<"lds">; ip?: string; port: number }[] {
  const dialled = isIP(target.host) ? target.host : undefined;
  const all = listeners.flatMap((listener) =>
    addressesOf(listener.body).map(({ ip, port }) => ({
      listener,
      port,
      ip: ANY_ADDRESS.includes(ip) ? undefined : ip,
      bound: ip,
    })),
  );
  if (chosen !== undefined) {
    return all.filter(({ listener, bound, port }) =>
      [listener.name, String(port), hostPort(bound, port)].includes(chosen),
    );
  }
  const onPort = all.filter(({ port }) => port === target.port);
  if (!dialled) return onPort;
  const listener = listenerAt(
    { ip: dialled, port: target.port },
    new Config({ resources: [...listeners], complete: [] }),
  );
  return listener ? [{ listener, ip: dialled, port: target.port }] : [];
}

function traceIn(question: EnvoyQuestion, set: ResourceSet, hostsOf?: Upstream["hostsOf"]): Trace {
  const { target, sourceIp, identity = [], listener: chosen } = question;
  const config = configOf(set);
  const entrances = entrancesOf(question, config.all("lds"));
  const listeners = uniqueBy(entrances, ({ listener }) => listenerLabel(listener)).map(({ listener }) => listener);
  if (listeners.length > 1) {
    const why = `the call could reach listener ${listOf(listeners.map(listenerLabel))}`;
    throw new Unmodelled("listener", why, "Say which with --listener NAME.");
  }
  const [entrance] = entrances;
  const sent = sentBy(target);
  const arrival: Arrival = {
    ...sent,
    tls: sent.tls.map((hello) => ({ ...hello, principals: identity })),
    ip: entrances.length === 1 ? entrance?.ip : undefined,
    port: entrance?.port ?? (Number(chosen) || target.port),
    sourceIp,
  };
  // Where none fits, the tracer is shown no listener, so that it does not choose one by the port.
  const shown = entrance ? config : new Config({ ...set, resources: [] });
  return traceCall(arrival, { config: shown, hostsOf }, entrance?.listener);
}

export const traceOf = derived((question: EnvoyQuestion, evidence): Trace => {
  const admin = adminOf(question.proxy);
  const [dump, hosts] = together(
    () => dumpOf(question.proxy, evidence),
    () => admin && read(hostStates(admin), evidence),
  );
  return traceIn(question, dump, (cluster) => hosts?.get(cluster));
});

/** How the call would go if the Envoy held what is served. */
export const servedTraceOf = derived((question: EnvoyQuestion, evidence): Trace | undefined => {
  const served = servedOf(question.proxy, evidence);
  if (!served) return undefined;
  const dump = dumpOf(question.proxy, evidence);
  const own = dump.resources.filter(({ type, isStatic }) => isStatic || !(type in served.versions));
  return optional(() => traceIn(question, { resources: [...served.resources, ...own], complete: dump.complete }));
});
