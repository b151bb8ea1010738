import { mapTogether } from "../../evidence/attempt.js";
import { configDump, hostStates } from "../../evidence/envoy/admin.js";
import type { Dump } from "../../evidence/envoy/dump.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { groupBy, unique } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { type Config, configOf } from "../envoy/config.js";
import { followRoute } from "../envoy/trace/http.js";
import { traceCall } from "../envoy/trace/trace.js";
import { type Arrival, type Trace, within } from "../envoy/trace/types.js";
import type { Upstream } from "../envoy/trace/upstream.js";
import { somePods } from "../kube/pods.js";
import type { Call } from "./call.js";
import { everyArrival, surveysGateway } from "./gateway/survey.js";
import type { Link } from "./links.js";
import { adminOf, hasSidecar, isAmbient, proxySettings } from "./proxy.js";

/** A call's way through one kind of proxy, for the pods whose proxies treat it alike. */
export interface Hop {
  scope: string;
  call: Call;
  role: "outbound" | "gateway" | "inbound";
  /** The pod whose config was traced. It is the first of `pods`. */
  pod: Pod;
  pods: Pod[];
  /** How many pods were traced at this step, alike or not. */
  outOf: number;
  dump: Dump;
  config: Config;
  trace: Trace;
  /** How the call got here. Absent at the caller's own proxy. */
  link?: Link;
}

export const REDIRECTED_TO = { outbound: "virtualOutbound", inbound: "virtualInbound", gateway: undefined };

export const dumpOf = (pod: Pod, evidence: Evidence): Dump => evidence.need(configDump(adminOf(pod)));

export function refuseUnmodelledProxies(pod: Pod): void {
  const { name } = pod.metadata;
  if (isAmbient(pod))
    throw new Unmodelled(
      "ambient",
      `pod ${name} is in Istio's ambient mode, whose ztunnel and waypoints meshdx does not read`,
      "Use istioctl ztunnel-config for this part of the call.",
    );
  if (pod.spec.containers.some((container) => container.name === "linkerd-proxy"))
    throw new Unmodelled(
      "mesh linkerd",
      `pod ${name} is in a Linkerd mesh and the call's other end in Istio`,
      "Diagnose that end with --mesh linkerd.",
    );
  if (proxySettings(pod).ISTIO_META_INTERCEPTION_MODE === "NONE" && hasSidecar(pod))
    throw new Unmodelled(
      "interception",
      `the sidecar of pod ${name} captures no traffic, so the application must dial its listeners itself`,
      "Port-forward to its port 15000, and use --admin.",
    );
}

/** With no call named, each route of the virtual host stands for the calls that it takes. */
function everyRoute(trace: Trace, upstream: Upstream): Trace[] {
  const { host } = trace;
  const routes = host?.value.routes ?? [];
  if (!host || routes.length === 0) return [trace];
  return routes.map((route, index) => followRoute(trace, within(host, route, "routes", index), upstream));
}

export function traceAs(role: Hop["role"], arrival: Arrival, upstream: Upstream): Trace {
  const entry = REDIRECTED_TO[role];
  const redirectedTo = entry === undefined ? undefined : upstream.config.find("lds", entry);
  // Without its catch-all listener a sidecar refuses every connection, whatever other listeners it has.
  return traceCall(
    arrival,
    entry && !redirectedTo ? { config: configOf({ resources: [], complete: ["lds"] }) } : upstream,
    redirectedTo,
  );
}

function tracesOf(call: Call, role: Hop["role"], pod: Pod, arrival: Arrival, evidence: Evidence): Trace[] {
  refuseUnmodelledProxies(pod);
  const config = configOf(dumpOf(pod, evidence));
  const upstream = { config, hostsOf: (cluster: string) => evidence.need(hostStates(adminOf(pod))).get(cluster) };
  const trace = traceAs(role, arrival, upstream);
  return call.origin === "named" || role === "inbound" ? [trace] : everyRoute(trace, upstream);
}

/** Pods differ in their labels and addresses, which their config repeats. Only what decides the call is compared. */
function outcomeOf({ chain, route, ending, unknown, legs, filters, stream }: Trace): unknown {
  return [
    chain?.value.filter_chain_match,
    [route?.value.name, route?.value.match, route?.value.route],
    [ending?.detail, unknown?.what, stream.doubts.map(({ what }) => what)],
    filters.map(({ config, override }) => override?.value ?? config.value),
    legs.map(({ cluster, endpoints }) => [
      cluster?.value,
      endpoints?.map(({ host, excluded }) => `${host} ${excluded}`).sort(),
    ]),
  ];
}

export interface Visit {
  pod: Pod;
  arrival: Arrival;
}

export function hopsThrough(
  visits: readonly Visit[],
  at: Pick<Hop, "scope" | "call" | "role" | "link">,
  evidence: Evidence,
): Hop[] {
  evidence.prefetch(visits.map(({ pod }) => hostStates(adminOf(pod))));
  const traced = mapTogether(visits, ({ pod, arrival }) =>
    (surveysGateway(at.call, pod) ? everyArrival(arrival, configOf(dumpOf(pod, evidence))) : [arrival])
      .flatMap((each) => tracesOf(at.call, at.role, pod, each, evidence))
      .map((trace) => ({ pod, trace })),
  );
  const outOf = unique(visits.map(({ pod }) => pod)).length;
  const groups = groupBy(traced.flat(), ({ trace }) =>
    JSON.stringify([outcomeOf(trace), at.role === "outbound" && trace.arrival.ip]),
  );
  return [...groups.values()].map((group, index) => {
    const [{ pod, trace }] = group;
    const dump = dumpOf(pod, evidence);
    return {
      ...at,
      scope: `${at.scope}${index}/`,
      pod,
      pods: unique(group.map((each) => each.pod)),
      outOf,
      dump,
      config: configOf(dump),
      trace,
    };
  });
}

/** "the proxy of pod web-1", or "the gateway", as the subject of a sentence. */
export function proxyName({ role, pods, outOf }: Hop): string {
  const who =
    role === "gateway" ? "the gateway" : role === "outbound" ? "the caller's proxy" : "the destination's proxy";
  return pods.length < outOf ? `${who} in ${somePods(pods, outOf)}` : who;
}
