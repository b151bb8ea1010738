import { glanceAt } from "../../diagnosis/sweep/examine.js";
import { reachOf } from "../../diagnosis/sweep/reach.js";
import { attempt, mapTogether, NotChecked, together } from "../../evidence/attempt.js";
import { configDump } from "../../evidence/envoy/admin.js";
import type { Dump } from "../../evidence/envoy/dump.js";
import type { PlainEnvoy } from "../../evidence/envoy/proxy.js";
import { XDS_TYPES } from "../../evidence/envoy/resources.js";
import type { Served } from "../../evidence/envoy/subscription.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Sweep } from "../../evidence/sweep.js";
import type { Watch } from "../../evidence/watch.js";
import { dumpOf, servedOf } from "../../mesh/envoy/sync.js";
import { adminOf, hasProxy, isAmbient } from "../../mesh/istio/proxy.js";
import { isReady } from "../../mesh/kube/pods.js";
import { fullName, oldestFirst, refOf } from "../../mesh/kube/refs.js";
import { installOf } from "../../mesh/linkerd/install.js";
import type { Holding } from "../../mesh/sweep/holdings.js";
import { compareText, onceFor, unique, uniqueBy } from "../../support/collections.js";
import type { Content, HolderContent, Unread } from "./content.js";
import { envoyContent } from "./envoy.js";
import { unreadOf } from "./holder.js";
import { inboundContent, serviceContent } from "./linkerd.js";
import { liveAnswers } from "./linkerd-live.js";

/** Each holder has a hash and a fact for everything in its reach, and a version has to fit a ConfigMap. */
const USUAL_DUMPS = 20;

export type Reader = [holder: string, read: () => HolderContent];

/** The newest, since after a rollout that is the one that stays. */
export const standingFor = (pods: readonly Pod[]): Pod | undefined => oldestFirst(pods.filter(isReady)).at(-1);

export function contentFrom(readers: readonly Reader[]): Content {
  const results = mapTogether(readers, ([name, read]) => ({ name, result: attempt(read) }));
  const unread = results.flatMap(({ name, result }) => (result.ok ? [] : [[name, unreadOf(result.obstacle)] as const]));
  return {
    holders: Object.fromEntries(results.flatMap(({ name, result }) => (result.ok ? [[name, result.value]] : []))),
    unread: unread.length > 0 ? Object.fromEntries(unread) : undefined,
  };
}

export const skipped = (why: string) => (): never => {
  throw new NotChecked("config", why);
};

const hashesOf = onceFor((dump: Dump) => envoyContent(dump));

function istioReaders(holdings: readonly Holding[], { maxDumps = USUAL_DUMPS }: Sweep, evidence: Evidence): Reader[] {
  // By name, so that two versions of one scope read the same workloads.
  const workloads = holdings
    .flatMap((each) => each.workloads)
    .sort((a, b) => compareText(fullName(a.ref), fullName(b.ref)));
  let room = maxDumps;
  return workloads.map(({ ref, pods }): Reader => {
    const proxied = pods.filter((each) => hasProxy(each) && !isAmbient(each));
    const pod = standingFor(proxied);
    if (!pod) return [fullName(ref), skipped(proxied.length > 0 ? "it has no ready pod" : "it is in ambient mode")];
    if (room-- <= 0) return [fullName(ref), skipped(`only ${maxDumps} were read, and --max-dumps raises that`)];
    return [fullName(ref), () => hashesOf(evidence.need(configDump(adminOf(pod))))];
  });
}

function linkerdReaders({ services, workloads }: Holding, { meshNamespace }: Sweep, evidence: Evidence): Reader[] {
  const install = installOf(
    workloads.flatMap(({ pods }) => pods),
    meshNamespace,
    evidence,
  );
  const setting = { install, answers: liveAnswers(install, evidence), evidence };
  return [
    ...services.map((service): Reader => [fullName(refOf(service)), () => serviceContent(service, setting)]),
    ...workloads.map(({ ref, pods }): Reader => {
      const pod = standingFor(pods) ?? pods[0];
      return [fullName(ref), pod ? () => inboundContent(pod, setting) : skipped("it has no pod")];
    }),
  ];
}

/** What is served, with what no server is asked for taken from the Envoy itself. */
function asServed(served: Served, held: Dump): Served {
  const types = XDS_TYPES.filter(
    (type) =>
      served.complete.includes(type) || [...served.resources, ...served.missing].some((each) => each.type === type),
  );
  const own = held.resources.filter(({ type, isStatic }) => isStatic || !types.includes(type));
  return {
    ...served,
    resources: uniqueBy([...served.resources, ...own], ({ type, name }) => `${type} ${name}`),
    complete: unique([...held.complete, ...types]),
    bootstrap: held.bootstrap,
  };
}

const plainContent = derived((envoy: PlainEnvoy, evidence): HolderContent => {
  const [held, served] = [dumpOf(envoy, evidence), servedOf(envoy, evidence)];
  return envoyContent(served ? asServed(served, held) : held, { bodies: "read" });
});

export const envoyHolder = (name: string): string => `Envoy ${name}`;

function sweepParts(sweep: Sweep, evidence: Evidence): { readers: Reader[]; unlisted: [string, Unread][] } {
  const glance = glanceAt(sweep, evidence);
  const { holdings, limits } = reachOf(sweep, glance);
  const [istio, linkerd] = together(
    () =>
      istioReaders(
        holdings.filter(({ mesh }) => mesh === "istio"),
        sweep,
        glance,
      ),
    () =>
      mapTogether(
        holdings.filter(({ mesh }) => mesh === "linkerd"),
        (holding) => linkerdReaders(holding, sweep, glance),
      ),
  );
  return {
    readers: [...istio, ...linkerd.flat()],
    unlisted: limits.map((limit) => [NAMESPACES_UNLISTED, unreadOf(limit)]),
  };
}

/** The key in `unlisted` that says that whole namespaces are missing. */
export const NAMESPACES_UNLISTED = "namespaces";

/** What a history version keeps of a scope. It throws only where the scope itself cannot be listed. */
export function contentOf({ sweeps, envoys }: Watch, evidence: Evidence): Content {
  const parts = mapTogether(sweeps, (sweep) => sweepParts(sweep, evidence));
  const unlisted = parts.flatMap((part) => part.unlisted);
  return {
    ...contentFrom([
      ...parts.flatMap(({ readers }) => readers),
      ...envoys.map((envoy): Reader => [envoyHolder(envoy.name), () => plainContent(envoy, evidence)]),
    ]),
    unlisted: unlisted.length > 0 ? Object.fromEntries(unlisted) : undefined,
  };
}
