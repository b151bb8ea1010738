import {
  ahead,
  attempt,
  flatMapTogether,
  mapTogether,
  NotChecked,
  optional,
  together,
} from "../../evidence/attempt.js";
import { envoyStats } from "../../evidence/envoy/admin.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import {
  type Install,
  installOf,
  istiodRef,
  readyReplicasOf,
  rootNamespaceOf,
} from "../../mesh/istio/control-plane.js";
import { dumpOf } from "../../mesh/istio/hops.js";
import { LEAST_DUMPS, MOST_CLUSTERS } from "../../mesh/istio/panel.js";
import { adminOf, hasProxy, isAmbient, isProxyRunning, proxyId } from "../../mesh/istio/proxy.js";
import { replicaFor, servedTo } from "../../mesh/istio/served.js";
import { isStarting } from "../../mesh/istio/sync/connection.js";
import { siblingGroups } from "../../mesh/istio/sync/path-drift.js";
import { type ProxySync, syncStateOf } from "../../mesh/istio/sync.js";
import { findPod, samplePods, unlessGone } from "../../mesh/kube/pods.js";
import { refOf } from "../../mesh/kube/refs.js";
import { selects } from "../../mesh/kube/selectors.js";
import { topOwner } from "../../mesh/kube/workloads.js";
import type { Holding } from "../../mesh/sweep/holdings.js";
import { compareRanks, groupBy, sum, uniqueBy } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { plural } from "../../support/text.js";
import type { Aim } from "./aim.js";
import { type Concern, concernOf } from "./concern.js";
import { drainOf, lagOf, shortfallsOf, warmingOf } from "./envoy-shortfalls.js";
import { istiodPushes } from "./istiod.js";
import { type Progress, progress, progressOfEach, type Shortfall } from "./lag.js";

const [MOST_DUMPS, MOST_ELSEWHERE] = [40, 3];
/** These reach only the proxies of their own namespace, unless that is the mesh's root. */
const LOCAL_KINDS = /Authentication$|^(AuthorizationPolicy|EnvoyFilter|Sidecar|Telemetry|WasmPlugin)$/;

const hasRejected = ({ types }: ProxySync): boolean => Object.values(types).some(({ state }) => state === "rejected");
const namespaceIn = ({ proxy }: ProxySync): string => proxy.slice(proxy.lastIndexOf(".") + 1);

/** One revision of istiod, and its proxies that the change should reach. */
interface Flock {
  install: Install;
  pods: Pod[];
  /** Those whose config is read. */
  chosen: Pod[];
}

function flocksOf(holdings: readonly Holding[], { watch, canary }: Aim, evidence: Evidence): Flock[] {
  const { maxPods = 1, maxDumps, meshNamespace } = watch.sweeps[0] ?? {};
  const isMeant = (pod: Pod): boolean =>
    hasProxy(pod) &&
    !isAmbient(pod) &&
    isProxyRunning(pod) &&
    !isStarting(pod, evidence) &&
    (!canary || selects(canary, pod.metadata.labels));
  const workloads = holdings.flatMap((holding) => holding.workloads.map(({ pods }) => pods.filter(isMeant)));
  const services = sum(holdings.map((holding) => holding.services.length));
  const room = maxDumps ?? Math.max(LEAST_DUMPS, Math.min(MOST_DUMPS, Math.floor(MOST_CLUSTERS / services)));
  // Every workload has one place before any has a second.
  const turns = workloads.flatMap((pods) => samplePods(pods, maxPods).map((pod, turn) => ({ pod, turn })));
  const chosen = new Set(
    turns
      .sort((a, b) => a.turn - b.turn)
      .slice(0, room)
      .map(({ pod }) => pod),
  );
  const byInstall = groupBy(workloads.flat(), (pod) => JSON.stringify(installOf(pod, meshNamespace)));
  const flocks = [...byInstall.values()].map((pods) => ({
    install: installOf(pods[0], meshNamespace),
    pods,
    chosen: pods.filter((pod) => chosen.has(pod)),
  }));
  return flocks.length > 0 ? flocks : [{ install: installOf(undefined, meshNamespace), pods: [], chosen: [] }];
}

function reachesBeyond({ objects, canary, watch }: Aim, install: Install, evidence: Evidence): boolean {
  if (!objects || canary || watch.sweeps[0]?.selector) return false;
  return objects.some(
    ({ kind, metadata }) => !LOCAL_KINDS.test(kind) || metadata.namespace === rootNamespaceOf(install, evidence),
  );
}

function syncShortfalls(sync: ProxySync | undefined): Shortfall[] {
  if (!sync) return [{ text: "is connected to no replica" }];
  return Object.entries(sync.types).flatMap(([type, { state, sentAt }]) =>
    state === "pending" || state === "rejected"
      ? [
          {
            text: `has ${state === "pending" ? "not answered" : "rejected"} its last ${type.toUpperCase()} push`,
            wanted: sentAt,
            held: sentAt,
          },
        ]
      : [],
  );
}

function holderOf(pod: Pod, evidence: Evidence) {
  const who = `the proxy of pod ${pod.metadata.namespace}/${pod.metadata.name}`;
  return { stage: "proxy" as const, culprit: topOwner(pod, evidence), alternatives: [refOf(pod)], who };
}

/** Pods with the same labels are served the same, but for their own addresses. So one is asked for, unless another then differs. */
function heldBy(
  pod: Pod,
  lead: Pod,
  install: Install,
  concern: Concern,
  evidence: Evidence,
): Partial<Progress> & { shortfalls: Shortfall[] } {
  const against = (asked: Pod): Shortfall[] => {
    const [served, dump] = together(
      () => servedTo(asked, replicaFor(asked, install, evidence), evidence),
      () => dumpOf(pod, evidence),
    );
    return shortfallsOf(served, dump, concern.types).filter(concern.covers);
  };
  const compared = attempt(() => (pod === lead || against(lead).length > 0 ? against(pod) : []));
  const warming = warmingOf(dumpOf(pod, evidence)).filter(concern.covers);
  return compared.ok
    ? { shortfalls: [...compared.value, ...warming] }
    : { shortfalls: warming, obstacles: [compared.obstacle] };
}

/** A proxy may move to any replica, so each must serve what the witness's own does. */
function otherReplicas(witness: Pod, install: Install, concern: Concern, aim: Aim, evidence: Evidence): Progress {
  const own = replicaFor(witness, install, evidence);
  const others = readyReplicasOf(install, evidence).filter(({ metadata }) => metadata.name !== own.metadata.name);
  return progressOfEach(others, (replica) => {
    const [wanted, served] = together(
      () => servedTo(witness, own, evidence),
      () => servedTo(witness, replica, evidence),
    );
    const asDump = { ...served, warming: [], rejections: [], draining: [], versions: {} };
    const who = `replica ${replica.metadata.name}, unlike ${own.metadata.name},`;
    const holder = {
      stage: "replica" as const,
      culprit: istiodRef(install),
      alternatives: [refOf(replica), refOf(own)],
      who,
    };
    return lagOf(holder, shortfallsOf(wanted, asDump, concern.types).filter(concern.covers), aim);
  });
}

function proxiesOf({ install, pods, chosen }: Flock, aim: Aim, evidence: Evidence): Progress {
  const concern = concernOf(aim.objects);
  const own = new Set(pods.map(proxyId));
  const [namespace = "", another] = new Set(pods.map(({ metadata }) => metadata.namespace));
  const isWide = reachesBeyond(aim, install, evidence);
  for (const pod of chosen) evidence.prefetch([envoyStats(adminOf(pod))]);
  ahead(() => mapTogether(siblingGroups(chosen), ([lead]) => heldBy(lead, lead, install, concern, evidence)));
  const state = optional(() => syncStateOf(install, isWide || another ? "" : namespace, evidence));
  const rows =
    state?.obstacles.length === 0
      ? state.proxies.filter((row) => row.role !== "ztunnel" && (isWide || own.has(row.proxy)))
      : undefined;
  const rank = (row: ProxySync): number[] => [Number(!hasRejected(row)), Number(row.role !== "router")];
  const strangers = (rows ?? []).filter(({ proxy }) => !own.has(proxy)).sort((a, b) => compareRanks(rank(a), rank(b)));
  const elsewhere = flatMapTogether(uniqueBy(strangers, namespaceIn).slice(0, MOST_ELSEWHERE), (row) => {
    const pod = optional(() => findPod(namespaceIn(row), row.proxy.slice(0, row.proxy.lastIndexOf(".")), evidence));
    return pod && isProxyRunning(pod) && !isAmbient(pod) && !isStarting(pod, evidence) ? [pod] : [];
  });

  const read = siblingGroups([...chosen, ...elsewhere]).flatMap((group) =>
    group.map((pod) => ({ pod, lead: group[0] })),
  );
  const isRead = new Set(read.map(({ pod }) => proxyId(pod)));
  const rowOf = new Map(rows?.map((row) => [row.proxy, row]));
  const parts = together(
    () =>
      progressOfEach(
        read,
        ({ pod, lead }) =>
          unlessGone(pod, evidence, () => {
            const [{ shortfalls, obstacles }, stats] = together(
              () => heldBy(pod, lead, install, concern, evidence),
              () => evidence.need(envoyStats(adminOf(pod))),
            );
            const holder = holderOf(pod, evidence);
            return progress({ obstacles }, lagOf(holder, shortfalls, aim), drainOf(holder, stats, aim));
          }) ?? {},
      ),
    () => progressOfEach(chosen.slice(0, 1), (witness) => otherReplicas(witness, install, concern, aim, evidence)),
    () =>
      progressOfEach(rows ? pods.filter((pod) => !isRead.has(proxyId(pod))) : [], (pod) =>
        lagOf(holderOf(pod, evidence), syncShortfalls(rowOf.get(proxyId(pod))), aim),
      ),
    () =>
      progressOfEach(
        strangers.filter(({ proxy }) => !isRead.has(proxy)),
        (row) => {
          const culprit = {
            kind: "Pod",
            namespace: namespaceIn(row),
            name: row.proxy.slice(0, row.proxy.lastIndexOf(".")),
          };
          // What another namespace's proxy has rejected is for the rules to lay at someone's door.
          const pending = syncShortfalls(row).filter(({ text }) => !text.includes("rejected"));
          return lagOf(
            { stage: "proxy", culprit, who: `the proxy of pod ${culprit.namespace}/${culprit.name}` },
            pending,
            aim,
          );
        },
      ),
  );
  const unread = pods.length + strangers.length - read.length;
  const how = rows ? "were judged by istiod's sync state" : "were not looked at";
  return progress(...parts, {
    rejecting: (rows ?? []).filter(hasRejected).map(namespaceIn),
    notes:
      unread > 0
        ? [
            `Sampled: the configs of ${read.length} Envoys were compared, and ${plural(unread, "other")} ${how}; --max-pods and --max-dumps read more.`,
          ]
        : [],
    obstacles: [
      ...(unread > 0 && !rows ? [new NotChecked("proxy-config", `${plural(unread, "Envoy")} had no config read`)] : []),
      ...(read.length === 0
        ? [
            new Unmodelled(
              "proxies",
              "no running Envoy is in scope, so nothing shows that the change has arrived",
              "Check -n, -l and --canary.",
            ),
          ]
        : []),
    ],
  });
}

/** `meanwhile` starts other questions, once the answers that they share with this would count. */
export function istioProgress(
  holdings: readonly Holding[],
  aim: Aim,
  meanwhile: () => void,
  evidence: Evidence,
): Progress {
  const { written } = aim.memory;
  const flocks = flocksOf(holdings, aim, evidence);
  const pushes = written
    ? mapTogether(flocks, ({ install }) => istiodPushes(install, written, aim.memory, evidence))
    : [];
  const confirmed = (): Progress => progress(...mapTogether(pushes, ({ confirm }) => confirm()));
  if (pushes.some((each) => each.progress.lags.length > 0)) return confirmed();
  const compare = (): Progress => progress(...mapTogether(flocks, (flock) => proxiesOf(flock, aim, evidence)));
  for (const start of [compare, meanwhile]) ahead(start);
  const proof = confirmed();
  // A comparison with what was served before the push says nothing, so it is not remembered either.
  return proof.lags.length > 0 ? proof : progress(proof, compare());
}
