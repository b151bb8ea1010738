import { mapTogether, together } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import { scopeOf, type Watch } from "../evidence/watch.js";
import { listOf } from "../support/text.js";
import { contentOf } from "./content/live.js";
import { changesNothing, type Plan } from "./history/plan.js";
import { planObjects } from "./history/plan-objects.js";
import { planServed } from "./history/plan-served.js";
import { type Prospect, prospectOf } from "./history/prospect.js";
import { flawOf, newestFirst } from "./history/standing.js";
import { liveObjectsOf } from "./sources.js";
import type { Version } from "./version.js";

export interface Choice {
  /** Absent where there is no version to go to. */
  target?: Version;
  /** Whole sentences. */
  why: string;
  /** The versions newer than the best, and any other that could not take traffic. */
  passedOver: { id: string; why: string }[];
  /** Set with `target`. */
  plan?: Plan;
  /** The best version, where that is what is live. */
  current?: Version;
}

function plannerOf(watch: Watch, evidence: Evidence): (version: Version) => Plan {
  if (watch.envoys.length > 0) {
    const content = contentOf(watch, evidence);
    return (version) => planServed(version.content, content);
  }
  const live = liveObjectsOf(watch, evidence);
  return (version) => planObjects(version, watch, live);
}

const deadIn = ({ dead }: Prospect): string | undefined =>
  dead.length > 0 ? `it routes to ${listOf(dead)}, where no endpoint is healthy now` : undefined;

function healthIn({ percent, unseen }: Prospect): string {
  if (percent === undefined) return "the health of its backends cannot be seen";
  return unseen.length === 0
    ? `${percent}% of its endpoints are healthy now`
    : `${percent}% of its endpoints are healthy, with ${listOf(unseen)} not seen now and taken as recorded`;
}

/** `versions` are those of the watch's scope. It throws an obstacle where what is live cannot be read. */
export function chooseRollback(versions: readonly Version[], watch: Watch, evidence: Evidence): Choice {
  if (versions.length === 0) return { why: `The history has no version of ${scopeOf(watch)}.`, passedOver: [] };
  const all = newestFirst(versions);
  const good = all.filter((version) => !flawOf(version));
  const [prospects, planFor] = together(
    () => new Map(mapTogether(good, (version) => [version, prospectOf(version, watch, evidence)] as const)),
    () => (good.length > 0 ? plannerOf(watch, evidence) : undefined),
  );
  // The sort is stable, so the newest among equals comes first.
  const [first, ...others] = [...prospects]
    .filter(([, prospect]) => !deadIn(prospect))
    .sort(([, a], [, b]) => (b.percent ?? -1) - (a.percent ?? -1));
  const place = first ? all.indexOf(first[0]) : all.length;
  const passedOver = all.flatMap((version, index) => {
    const prospect = prospects.get(version);
    const dead = prospect && deadIn(prospect);
    const why = dead ?? (index < place && (prospect ? healthIn(prospect) : flawOf(version)));
    return why ? [{ id: version.id, why }] : [];
  });
  if (!first || !planFor) return { why: `No version of ${scopeOf(watch)} is fit to go back to.`, passedOver };
  const [best, prospect] = first;
  const plan = planFor(best);
  if (changesNothing(plan)) {
    const why = `There is nothing to roll back: the best version, ${best.id}, is what is live.`;
    const [next] = others.find(([version]) => !changesNothing(planFor(version))) ?? [];
    const anyway = next ? [`To go back anyway, name ${next.id}, the best that differs.`] : [];
    return { why: [why, ...anyway, ...plan.notes].join(" "), passedOver, current: best };
  }
  const why = `Its proxies had accepted it, it had no error, and ${healthIn(prospect)}. No good version has more, or is newer with as many.`;
  return { target: best, why, passedOver, plan };
}

/** The way to a version that the user named, with all that speaks against it. */
export function forceRollback(target: Version, watch: Watch, evidence: Evidence): Choice {
  const [prospect, planFor] = together(
    () => prospectOf(target, watch, evidence),
    () => plannerOf(watch, evidence),
  );
  const plan = planFor(target);
  const warnings = [flawOf(target), deadIn(prospect)].flatMap((each) => (each ? [`Warning: ${each}.`] : []));
  const why = [`You named it, and ${healthIn(prospect)}.`, ...warnings];
  if (changesNothing(plan)) why.push("It is what is live, so there is nothing to do.");
  return { target, why: why.join(" "), passedOver: [], plan };
}
