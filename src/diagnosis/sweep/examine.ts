import { attempt, NotChecked, type Obstacle } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Sweep } from "../../evidence/sweep.js";
import { type Seating, seatPanel } from "../../mesh/istio/panel.js";
import { isAmbient, proxyId } from "../../mesh/istio/proxy.js";
import { fullName } from "../../mesh/kube/refs.js";
import type { Holding } from "../../mesh/sweep/holdings.js";
import { fewLists } from "../../mesh/sweep/lens.js";
import { VALIDATOR_RULES } from "../../rules/index.js";
import { sum, unique } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { capitalize, listOf, plural } from "../../support/text.js";
import { blockedBy, type Examination, type Inventory, runAll } from "../examination.js";
import { absentIstiods } from "./istiod.js";
import { type Looks, lookAt, type Progress } from "./looks.js";
import { type Reach, reachOf, unlessBeyond } from "./reach.js";
import { unitsOf, withoutRepeats } from "./units.js";

/** The most samples that a rule takes in one look. */
const afterLook = (evidence: Evidence): Evidence => evidence.later().later().later();

const looksOf = derived(({ everywhere }: Sweep, evidence): Looks => {
  const lens = fewLists(everywhere);
  return [
    evidence.through(lens).atGlance(),
    evidence.afresh().through(lens),
    afterLook(evidence).afresh().through(lens),
  ];
});

export const glanceAt = (sweep: Sweep, evidence: Evidence): Evidence => looksOf(sweep, evidence)[0];

function describeSweep({ everywhere, namespace, selector }: Sweep): string {
  return `${everywhere ? "every namespace" : `namespace ${namespace}`}${selector ? `, with labels ${selector.text}` : ""}`;
}

function nothingIn(sweep: Sweep, { limits }: Reach): Unmodelled {
  const mesh = sweep.mesh ? capitalize(sweep.mesh) : "Linkerd or Istio";
  const isWhole = sweep.everywhere && limits.length === 0;
  const where = isWhole ? "this cluster" : sweep.everywhere ? "what you may read" : `namespace ${sweep.namespace}`;
  const help = !sweep.everywhere
    ? "Check -n, -l and --context, or pass -A."
    : `Check ${listOf([...(isWhole ? [] : ["-n"]), ...(sweep.selector ? ["-l"] : []), "--context"])}.`;
  return new Unmodelled(
    "scope",
    `nothing of ${mesh} was found in ${where}${sweep.selector ? ` with labels ${sweep.selector.text}` : ""}, and nothing checked is never healthy`,
    help,
  );
}

function istioLimits(holdings: readonly Holding[], { unread, unreadSuspects }: Seating): Obstacle[] {
  const more = "Raise --max-dumps, or narrow the scope with -n or -l.";
  const ambient = holdings.filter(({ workloads }) => workloads.some(({ pods }) => pods.some(isAmbient)));
  const limits = [
    unread.length > 0 &&
      new NotChecked(
        "proxy-config",
        `sampled: ${plural(unread.length, "workload")} that showed no trouble in sync state or stats had no config read (${listOf(unread, 3)}); --max-dumps reads more`,
      ),
    unreadSuspects.length > 0 &&
      new Unmodelled(
        "proxy-config suspects",
        `${listOf(unreadSuspects)} showed signs of trouble too, and had no config read`,
        more,
      ),
    ambient.length > 0 &&
      new Unmodelled(
        "ambient",
        `${listOf(ambient.map(({ namespace }) => namespace))} has pods in Istio's ambient mode, whose ztunnel and waypoints meshdx does not read`,
        "Use istioctl ztunnel-config for those.",
      ),
  ];
  return limits.filter((limit) => limit !== false);
}

function inventoryOf({ holdings, limits }: Reach, { everywhere, selector, mesh }: Sweep): Inventory {
  const workloads = holdings.flatMap((holding) => holding.workloads);
  return {
    meshes: unique(holdings.map(({ mesh }) => mesh)),
    namespaces: unique(holdings.map(({ namespace }) => namespace)),
    isEverywhere: everywhere && limits.length === 0,
    services: unique(holdings.flatMap(({ services }) => services)).length,
    objects: unique(holdings.flatMap(({ objects }) => objects)).length,
    podCounts: new Map(workloads.map(({ ref, pods }) => [fullName(ref), pods.length])),
    owners: new Map(workloads.flatMap(({ ref, pods }) => pods.map((pod) => [proxyId(pod), fullName(ref)]))),
    narrowed: { byLabels: selector !== undefined, toMesh: mesh },
  };
}

function samplingNotes(holdings: readonly Holding[], { maxPods }: Sweep, { dumps }: Seating): string[] {
  const sizes = (mesh: Holding["mesh"]): number[] =>
    holdings.flatMap((holding) => (holding.mesh === mesh ? holding.workloads.map(({ pods }) => pods.length) : []));
  const large = sizes("linkerd").filter((size) => size > maxPods);
  return [
    ...(large.length > 0
      ? [
          `Sampled: ${plural(maxPods, "pod")} stood for each of ${plural(large.length, "larger workload")}; --max-pods reads more.`,
        ]
      : []),
    ...(sum(sizes("istio")) > dumps
      ? [`Sampled: the configs of ${dumps} of ${sum(sizes("istio"))} Envoys were read, one for each set of like pods.`]
      : []),
  ];
}

const planOf = derived((sweep: Sweep, glance) => {
  const reach = reachOf(sweep, glance);
  if (reach.holdings.length === 0)
    throw reach.limits.find((limit) => !(limit instanceof NotChecked)) ?? nothingIn(sweep, reach);
  const { maxPods, maxDumps, meshNamespace } = sweep;
  const istio = reach.holdings.filter(({ mesh }) => mesh === "istio");
  const seating = seatPanel(
    istio.flatMap(({ workloads }) => workloads),
    { maxPods, maxDumps, meshNamespace },
    glance,
  );
  const validated = { namespaces: unique(reach.holdings.map(({ namespace }) => namespace)) };
  return {
    reach,
    units: [
      { run: (evidence: Evidence) => (sweep.skipsValidators ? [] : runAll(VALIDATOR_RULES, validated, evidence)) },
      ...reach.holdings.flatMap((holding) => unitsOf(holding, sweep, seating.seats)),
    ],
    limits: [...reach.limits, ...absentIstiods(istio, meshNamespace, glance), ...istioLimits(istio, seating)],
    notes: samplingNotes(reach.holdings, sweep, seating),
  };
});

/** Pure, like `examine`. */
export function examineSweep(sweep: Sweep, evidence: Evidence, progress?: Progress): Examination {
  const header = {
    subject: `check ${describeSweep(sweep)}`,
    asked: { namesCall: false, context: sweep.context, isSweep: true },
    skipped: {},
  };
  const looks = looksOf(sweep, evidence);
  const plan = attempt(() => planOf(sweep, looks[0]));
  if (!plan.ok) return blockedBy(plan.obstacle, header);
  const { reach, units, limits, notes } = plan.value;
  const runs = withoutRepeats(lookAt(units, looks, progress)).map((run) =>
    "obstacle" in run.outcome
      ? { ...run, outcome: { ...run.outcome, obstacle: unlessBeyond(run.outcome.obstacle, reach) } }
      : run,
  );
  const inventory = inventoryOf(reach, sweep);
  const unasked = "nothing in scope bears on it";
  return {
    ...header,
    skipped: {
      write: "the validators could not be read",
      behavior: unasked,
      policy: unasked,
      nack: inventory.meshes.includes("istio") ? unasked : "Linkerd's proxies do not acknowledge config",
      identity: unasked,
    },
    runs,
    limits,
    paths: [],
    notes,
    inventory,
    checked: runs.some(({ outcome }) => "drafts" in outcome),
  };
}
