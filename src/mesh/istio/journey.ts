import { type Attempt, attempt, flatMapTogether, mapTogether, together } from "../../evidence/attempt.js";
import { hostStates } from "../../evidence/envoy/admin.js";
import { referencesOf } from "../../evidence/envoy/references.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import { SERVICE_ENTRIES } from "../../evidence/istio/resources.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { unique } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { isIP } from "../../support/ip.js";
import { sentBy } from "../envoy/call.js";
import { type Config, configOf } from "../envoy/config.js";
import { sliceAddresses } from "../kube/endpoints.js";
import { isLive, isReady, unlessGone } from "../kube/pods.js";
import { type Branch, branchesOf } from "./branches.js";
import { type Call, hostOf, isRead } from "./call.js";
import { visible } from "./declared.js";
import { hopsPastUnread } from "./gateway/beyond.js";
import { listeningPort } from "./gateways.js";
import { dumpOf, type Hop, hopsThrough, refuseUnmodelledProxies, type Visit } from "./hops.js";
import { type Link, linksOf } from "./links.js";
import { adminOf, hasProxy, hasSidecar, isProxyRunning, outboundBypass } from "./proxy.js";

// A call's way, step by step: the caller's hop, a branch for each cluster, a link to each kind of endpoint, and a hop
// there. A gateway's hop has branches again.

const MOST_GATEWAYS = 3;

/** The ClusterIP of a Service that only the caller's proxy knows of. */
function heldAddress(host: string, port: number, config: Config): string | undefined {
  const cluster = `outbound|${port}||${host}`;
  const listeners = config
    .all("lds")
    .filter((listener) => referencesOf(listener).some(({ name }) => name === cluster || name === `${host}:${port}`));
  return listeners
    .map(({ body }) => body.address?.socket_address?.address)
    .find((ip) => ip !== "0.0.0.0" && ip !== "::");
}

/** The addresses that DNS may give this pod. One that is not known is undefined. */
function dialledIps(call: Call, pod: Pod, evidence: Evidence): (string | undefined)[] {
  const { destination, target, maxPods } = call;
  switch (destination.type) {
    case "service":
      return [destination.service.spec.clusterIP];
    case "pod":
      return [destination.ip];
    case "headless": {
      const addresses = sliceAddresses({ ...destination, port: target.port, viaDns: true, ipv6: false }, evidence);
      return addresses.flatMap(({ ip, excluded }) => (excluded ? [] : [ip])).slice(0, maxPods);
    }
    case "unreadable":
      return [hasProxy(pod) ? heldAddress(destination.host, target.port, configOf(dumpOf(pod, evidence))) : undefined];
    case "outside":
      return [isIP(destination.host) ? destination.host : entryAddress(call, evidence)];
    case "missing":
      return [];
  }
}

/** The address that a ServiceEntry gives a host, which then has a listener of its own. */
function entryAddress(call: Call, evidence: Evidence): string | undefined {
  const host = hostOf(call);
  const entries = visible(SERVICE_ENTRIES, call.namespaces, evidence).objects.filter(({ spec }) =>
    spec.hosts?.includes(host),
  );
  return entries.flatMap(({ spec }) => spec.addresses ?? []).find(isIP);
}

/** While a workload has ready pods, one that is starting or stuck makes no calls. */
export function callingPods({ caller }: Call): Pod[] {
  const ready = caller.pods.filter(isReady);
  return ready.length > 0 ? ready : caller.pods.filter((pod) => !hasProxy(pod) || isProxyRunning(pod));
}

export interface Start {
  hops: Hop[];
  /** Of the caller's pods that have no sidecar, or whose sidecar this call passes by. */
  direct: Branch[];
}

export const startOf = derived((call: Call, evidence): Start => {
  const { scope, target, label } = call;
  const pods = callingPods(call);
  const sent = sentBy(target);
  if (call.entersAtCaller) {
    const visits = pods.map((pod) => ({
      pod,
      arrival: { ...sent, ip: pod.status.ips[0], port: listeningPort(pod, target.port, evidence) },
    }));
    return { hops: hopsThrough(visits, { scope, call, role: "gateway" }, evidence), direct: [] };
  }
  for (const pod of pods) refuseUnmodelledProxies(pod);
  const visits = flatMapTogether(pods, (pod) =>
    dialledIps(call, pod, evidence).map((ip) => ({
      pod,
      arrival: { ...sent, ip, port: target.port, sourceIp: pod.status.ips[0] },
    })),
  );
  const isCaptured = ({ pod, arrival }: Visit): boolean =>
    hasSidecar(pod) && !outboundBypass(pod, arrival.ip, arrival.port);
  const senders = unique(visits.filter((visit) => !isCaptured(visit)).map(({ pod }) => pod));
  // A headless Service without addresses is dialled by nobody, and still has to be explained.
  const isDirect = senders.length > 0 || (visits.length === 0 && call.destination.type === "headless");
  return {
    hops: hopsThrough(visits.filter(isCaptured), { scope, call, role: "outbound" }, evidence),
    direct: isDirect ? [{ scope: `${scope}direct/`, call, label, senders }] : [],
  };
});

/** The hops that lead to this one, from the caller's on. */
export function hopsBefore({ link }: Pick<Hop, "link">): Hop[] {
  const previous = link?.branch.hop;
  return previous ? [...hopsBefore(previous), previous] : [];
}

/** The proxies at the far end of a link. */
export const hopsBehind = derived((link: Link, evidence): Hop[] => {
  const { scope, call, receiver } = link;
  const visits = link.visits.filter(({ pod }) => isRead(pod, call));
  if (receiver !== "sidecar" && receiver !== "gateway") return [];
  if (receiver === "gateway" && hopsBefore({ link }).length > MOST_GATEWAYS)
    throw new Unmodelled(
      "gateway loop",
      `the call has passed more than ${MOST_GATEWAYS} gateways`,
      "Check for a route that sends it back to the gateway that it came from.",
    );
  // A pod that is on its way out stays an endpoint for a moment. One that stays longer is istio/endpoints-stale.
  evidence.prefetch(visits.map(({ pod }) => hostStates(adminOf(pod))));
  const staying = flatMapTogether(visits, (visit) =>
    isLive(visit.pod) && unlessGone(visit.pod, evidence, () => dumpOf(visit.pod, evidence)) ? [visit] : [],
  );
  return hopsThrough(staying, { scope, call, role: receiver === "gateway" ? "gateway" : "inbound", link }, evidence);
});

/** Every step of a call. One that lacks evidence stays in its list, and what lies behind it is absent. */
export interface Journey {
  hops: Attempt<Hop>[];
  branches: Attempt<Branch>[];
  links: Attempt<Link>[];
}

export const journeyOf = derived((call: Call, evidence): Journey => {
  const journey: Journey = { hops: [], branches: [], links: [] };
  function step<T>(into: Attempt<T>[], find: () => T[], next: (item: T) => void): void {
    const found = attempt(find);
    into.push(...(found.ok ? found.value.map((value) => ({ ok: true as const, value })) : [found]));
    if (found.ok) mapTogether(found.value, next);
  }
  const fromHop = (hop: Hop): void => step(journey.branches, () => branchesOf(hop, evidence), fromBranch);
  const fromBranch = (branch: Branch): void => {
    step(journey.links, () => linksOf(branch, evidence), fromLink);
    step(journey.hops, () => hopsPastUnread(branch, evidence), fromHop);
  };
  const fromLink = (link: Link): void => step(journey.hops, () => hopsBehind(link, evidence), fromHop);
  together(
    () => step(journey.hops, () => startOf(call, evidence).hops, fromHop),
    () => step(journey.branches, () => startOf(call, evidence).direct, fromBranch),
  );
  return journey;
});
