import { ahead, attempt, mapTogether, NotChecked, together } from "../../evidence/attempt.js";
import { configDump, envoyStats } from "../../evidence/envoy/admin.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import { MONITORING_PORT } from "../../evidence/istio/istiod.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { type Install, istiodRef, readyReplicasOf } from "../../mesh/istio/control-plane.js";
import { dumpOf } from "../../mesh/istio/hops.js";
import { adminOf, proxyId } from "../../mesh/istio/proxy.js";
import { replicaFor, servedTo } from "../../mesh/istio/served.js";
import type { ProxySync } from "../../mesh/istio/sync.js";
import { unlessGone } from "../../mesh/kube/pods.js";
import { refOf } from "../../mesh/kube/refs.js";
import { topOwner } from "../../mesh/kube/workloads.js";
import type { Holding } from "../../mesh/sweep/holdings.js";
import { Unmodelled } from "../../support/errors.js";
import { plural } from "../../support/text.js";
import type { Aim } from "./aim.js";
import { type Concern, concernOf } from "./concern.js";
import { drainOf, lagOf, shortfallsOf, warmingOf } from "./envoy-shortfalls.js";
import { type Flock, flocksOf, hasRejected, namespaceIn, podNameIn, rosterOf } from "./flocks.js";
import { istiodPushes } from "./istiod.js";
import { type Progress, progress, progressOfEach, type Shortfall } from "./lag.js";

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

function proxiesOf(flock: Flock, aim: Aim, evidence: Evidence): Progress {
  const { install, pods, chosen } = flock;
  const concern = concernOf(aim.objects);
  const { rows, strangers, read, unread } = rosterOf(flock, aim, evidence);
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
          const culprit = { kind: "Pod", namespace: namespaceIn(row), name: podNameIn(row) };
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

/** The same look, but that istiod is asked anew. */
const sincePush = derived((_: Aim, evidence) =>
  evidence.through((query, earlier) => {
    const { request } = query;
    const asksIstiod =
      request.probe === "xds" ||
      (request.probe === "http" && "port" in request.peer && request.peer.port === MONITORING_PORT);
    return asksIstiod ? earlier.observe({ ...query, key: `${query.key} pushed` }) : undefined;
  }),
);

/**
 * A busy replica is seen to push only after the Envoys were read. Those readings still count if every Envoy that the
 * change reaches held, already then, what is served to it now. Anything less is left to the next round.
 */
function inHindsight(flocks: readonly Flock[], proof: Progress, aim: Aim, evidence: Evidence): Progress {
  const pushed = sincePush(aim, evidence);
  for (const { install, chosen } of flocks) ahead(() => mapTogether(chosen, (pod) => replicaFor(pod, install, pushed)));
  const rosters = mapTogether(flocks, (flock) => rosterOf(flock, aim, pushed));
  if (rosters.some(({ rows, unread }) => !rows || unread > 0)) return proof;
  const compared = progress(...mapTogether(flocks, (flock) => proxiesOf(flock, aim, pushed)));
  const { lags, obstacles, rejecting } = compared;
  return lags.length + obstacles.length + rejecting.length > 0 ? proof : progress({ ...proof, lags: [] }, compared);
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
  for (const pod of flocks.flatMap(({ chosen }) => chosen))
    evidence.prefetch([configDump(adminOf(pod)), envoyStats(adminOf(pod))]);
  ahead(meanwhile);
  const proof = confirmed();
  if (proof.lags.length === 0)
    return progress(proof, ...mapTogether(flocks, (flock) => proxiesOf(flock, aim, evidence)));
  // A comparison with what was served before the push says nothing, so it is not remembered either.
  return proof.lags.every(({ isOver }) => isOver) ? inHindsight(flocks, proof, aim, evidence) : proof;
}
