import { blockedBy, draftsOf, type Examination, type Run, runAll } from "../../diagnosis/examination.js";
import { pointAtFiles } from "../../diagnosis/locate.js";
import type { ExpectationResult } from "../../diagnosis/report.js";
import { ahead, attempt, together } from "../../evidence/attempt.js";
import { derived, type Evidence, keyed } from "../../evidence/evidence.js";
import type { Gate, Memory } from "../../evidence/gate.js";
import { scopeOf, type Watch } from "../../evidence/watch.js";
import { proposalOf } from "../../mesh/change/proposal.js";
import type { Standing } from "../../mesh/change/standing.js";
import { fullName } from "../../mesh/kube/refs.js";
import { notDeleted } from "../../rules/change/index.js";
import { CAUTION_RULES } from "../../rules/index.js";
import { notWritten } from "../../rules/kube/write/not-written.js";
import { unique } from "../../support/collections.js";
import { listOf } from "../../support/text.js";
import type { Aim } from "../convergence/aim.js";
import { describeLag, lagRun, progressOf } from "../convergence/convergence.js";
import type { Lag } from "../convergence/lag.js";
import { rolloutLags, standingsIn, unwrittenDraft, writesOf } from "../convergence/written.js";
import { examineExpectations } from "../expectations/expectations.js";
import { examineWatch } from "../harm.js";
import { holdingsOf } from "../holdings.js";
import { harmOf } from "./bearing.js";
import { compareCanary } from "./canary.js";

/** One look of a gate. */
export interface Round {
  /** What to report, should there be no other round. */
  examination: Examination;
  /** What it still waits for. Absent once the change has arrived, or has done harm that waiting cannot mend. */
  awaited?: string;
  /** The change was seen not to have arrived. */
  isBehind: boolean;
  memory: Memory;
}

export const NO_MEMORY: Memory = { readings: {}, lacking: {} };
const MOST_REJECTING = 2;

function headerOf({ watch, change, absent, canary }: Gate): Pick<Examination, "subject" | "asked" | "skipped"> {
  const files = listOf(unique(change?.manifests.map(({ file }) => file) ?? []));
  const what = files ? ` ${absent ? "the deletion of " : ""}${files} in` : "";
  const unreached = "the change has not arrived";
  return {
    subject: `gate${what} ${scopeOf(watch)}${canary ? `, for the canary ${canary.text}` : ""}`,
    asked: { namesCall: false, context: watch.sweeps[0]?.context },
    skipped: {
      write: "no file was given",
      behavior: unreached,
      policy: unreached,
      nack: unreached,
      identity: unreached,
    },
  };
}

const untried = ({ expectations }: Gate): ExpectationResult[] | undefined =>
  expectations.length > 0
    ? expectations.map(({ name }) => ({
        name,
        status: "unknown",
        detail: "it was not tried, since the change is not in effect",
      }))
    : undefined;

function writeRuns({ change, absent }: Gate, standings: readonly Standing[]): Run[] {
  const drafts = standings.filter(({ isWritten }) => !isWritten).map((standing) => unwrittenDraft(standing, absent));
  return change ? [{ rule: absent ? notDeleted : notWritten, outcome: { scope: "written/", drafts } }] : [];
}

const surplusNotes = (standings: readonly Standing[]): string[] =>
  standings.flatMap(({ manifest, surplus }) =>
    surplus.length > 0
      ? [
          `The live ${fullName(manifest)} also has ${listOf(surplus, 3)}. If the file is meant to remove that, it was not applied.`,
        ]
      : [],
  );

const standingsOf = derived(({ change, absent }: Gate, evidence) =>
  change ? standingsIn(change, absent, evidence) : [],
);

/** The writes are pinned when they are first seen, so that others' later edits do not move the goal. */
const aimOf = derived((gate: Gate, evidence): Aim => {
  const { watch, change, absent, canary, waitsForDrain, memory } = gate;
  const objects = change && proposalOf(change).objects;
  const live = !objects
    ? holdingsOf(watch, evidence).flatMap((holding) => holding.objects)
    : absent
      ? objects
      : standingsOf(gate, evidence).flatMap((each) => each.live ?? []);
  const written = memory.written ?? { at: evidence.now, writes: writesOf(live, absent) };
  return { watch, objects, canary, waitsForDrain, memory: { ...memory, written }, isStanding: false };
});

/** With the namespaces outside the scope in which a proxy rejects something, since the change may be what it rejects. */
const widened = keyed(
  (watch: Watch, rejecting: readonly string[], _: Evidence): Watch => {
    const [first] = watch.sweeps;
    const beyond = rejecting.filter(
      (name) => !watch.sweeps.some(({ namespace, everywhere }) => everywhere || namespace === name),
    );
    const more = first ? beyond.slice(0, MOST_REJECTING).map((namespace) => ({ ...first, namespace })) : [];
    return { ...watch, sweeps: [...watch.sweeps, ...more] };
  },
  (_, rejecting) => rejecting.join(),
);

function judge(gate: Gate, evidence: Evidence): Round {
  const { watch, change, resources, absent, canary } = gate;
  const [header, expectations] = [headerOf(gate), untried(gate)];
  const [standings, holdings] = together(
    () => standingsOf(gate, evidence),
    () => holdingsOf(watch, evidence),
  );
  const written = writeRuns(gate, standings);
  const behind = (awaited: string, runs: Run[], memory: Memory, more: Partial<Examination> = {}): Round => ({
    examination: { ...header, runs: [...written, ...runs], paths: [], notes: [], checked: true, expectations, ...more },
    awaited,
    isBehind: true,
    memory,
  });
  const [unwritten] = written.flatMap(draftsOf);
  if (unwritten)
    return behind(`${fullName(unwritten.culprit)} is not ${absent ? "deleted" : "written"}`, [], NO_MEMORY);
  const nothing = watch.sweeps.length > 0 && holdings.length === 0 && examineWatch(watch, evidence).blocked;
  if (nothing) throw nothing;

  const aim = aimOf(gate, evidence);
  const rolling = rolloutLags(standings);
  const startHarm = (): void =>
    ahead(
      () =>
        rolling.length > 0 ||
        together(
          () => examineWatch(watch, evidence),
          () => examineExpectations(gate, evidence),
        ),
    );
  // Istio's answers count only once its replicas have pushed, so there the other questions wait for that.
  if (!holdings.some(({ mesh }) => mesh === "istio")) startHarm();
  const {
    lags: late,
    obstacles,
    notes,
    readings,
    lacking,
    rejecting,
  } = progressOf(aim, evidence, startHarm, resources && { resources, absent });
  const lags = [...late, ...rolling];
  const memory = {
    ...aim.memory,
    readings: { ...gate.memory.readings, ...readings },
    lacking: { ...gate.memory.lacking, ...lacking },
  };
  const [lag] = lags;
  const isStuck = ({ stage, who }: Lag): boolean => stage === "proxy" && who in gate.memory.lacking;
  // The rules take seconds over what looks wrong, and a change on its way does. So they wait for a sign that it is stuck.
  if (lag && rejecting.length === 0 && !lags.some(isStuck))
    return behind(describeLag(lag), [lagRun(lags)], memory, { limits: obstacles, notes });

  const swept = examineWatch(widened(watch, rejecting, evidence), evidence);
  const harm = harmOf(gate, swept, holdings);
  // Pods that are still rolling out fail rules that they will pass.
  const isLost = harm.atOnce.some(({ axis }) => axis === "nack" || rolling.length === 0);
  const [tried, compared, cautions] = together(
    () => (lag || !expectations ? undefined : examineExpectations(gate, evidence)),
    () => (lag || !canary ? undefined : compareCanary(watch, canary, evidence)),
    () => (change && !absent && !isLost ? runAll(CAUTION_RULES, change, evidence) : []),
  );
  const examination: Examination = {
    ...swept,
    subject: header.subject,
    runs: [
      ...written,
      ...harm.runs,
      ...cautions,
      ...(isLost && lag ? [] : [lagRun(lags)]),
      ...(tried?.runs ?? []),
      ...(compared ? [compared.run] : []),
    ],
    limits: [...obstacles, ...harm.limits],
    notes: [...notes, ...harm.notes, ...surplusNotes(standings), ...(compared?.notes ?? [])],
    expectations: tried?.results ?? expectations,
  };
  return {
    examination: change && !absent ? pointAtFiles(examination, change.manifests) : examination,
    awaited: lag && !isLost ? describeLag(lag) : undefined,
    isBehind: lag !== undefined,
    memory,
  };
}

/** Pure, like `examine`. */
export function examineRound(gate: Gate, evidence: Evidence): Round {
  const round = attempt(() => judge(gate, evidence));
  if (round.ok) return round.value;
  return {
    examination: { ...blockedBy(round.obstacle, headerOf(gate)), expectations: untried(gate) },
    isBehind: false,
    memory: gate.memory,
  };
}
