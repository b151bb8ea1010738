import { setTimeout as sleep } from "node:timers/promises";
import { updatesOf } from "../../change/guard/counters.js";
import { admissionsOf } from "../../change/guard/denials.js";
import { doubtsOf } from "../../change/guard/doubts.js";
import { type Outlook, type Thresholds, Vigil } from "../../change/guard/vigil.js";
import { chooseRollback } from "../../change/rollback.js";
import { stateOf } from "../../change/state.js";
import type { Version } from "../../change/version.js";
import type { Examination } from "../../diagnosis/examination.js";
import type { GuardResult, Signal } from "../../diagnosis/report.js";
import { toReport } from "../../diagnosis/verdict.js";
import { attempt, together } from "../../evidence/attempt.js";
import type { Recording } from "../../evidence/recording.js";
import { scopeOf, storedWatch, type Watch } from "../../evidence/watch.js";
import { erase, signalLine, signalTable } from "../../render/guard.js";
import { formatDuration } from "../../support/duration.js";
import { type ExitCode, messageOf, UserFacingError } from "../../support/errors.js";
import { shellCommand } from "../../support/text.js";
import { type Cluster, withCluster } from "../cluster.js";
import { openStore, type Store, versionsFor } from "../history/store.js";
import { type Host, Interrupted } from "../host.js";
import { leniencyOf, printReport, type ReportFlags } from "../reporting.js";
import { baselineFrom, readBaseline } from "./baseline.js";
import { recordVersion } from "./record.js";
import { type WatchFlags, watchOf } from "./watch.js";

export interface GuardFlags extends WatchFlags, ReportFlags, Thresholds {
  /** Milliseconds. */
  for: number;
  interval: number;
  baseline?: string;
  record?: boolean;
  store?: string;
}

/** A table that is redrawn on a terminal, and elsewhere a line for each sample. Beside another format, lines are remarks. */
function display({ output, for: length }: GuardFlags, host: Host) {
  let drawn = 0;
  return {
    async show(at: number, elapsed: number, signals: readonly Signal[]): Promise<void> {
      if (output !== "text") return host.err(`${signalLine(at, signals)}\n`);
      if (host.terminal.columns === undefined) return host.out(`${signalLine(at, signals)}\n`);
      const lines = [
        `Watching: ${formatDuration(Math.round(elapsed / 1000) * 1000)} of ${formatDuration(length)}`,
        ...signalTable(signals, host.terminal),
      ];
      await host.out(`${erase(drawn)}${lines.map((line) => `${line}\n`).join("")}`);
      drawn = lines.length;
    },
    clear: (): Promise<void> => host.out(drawn > 0 ? erase(drawn) : output === "text" ? "\n" : ""),
  };
}

interface Watched {
  outlook: Outlook;
  recording: Recording<unknown>;
  samples: number;
}

/** Past its time it goes on for a while if a threshold is passed, to see whether that lasts. */
async function keepWatch(
  watch: Watch,
  vigil: Vigil,
  flags: GuardFlags,
  cluster: Cluster,
  host: Host,
): Promise<Watched> {
  const [since, screen] = [Date.now(), display(flags, host)];
  cluster.stage = "Sampling";
  for (let samples = 1, late = 0; ; samples++) {
    const [at, look] = [Date.now(), { watch, lacking: vigil.lacking }];
    const { recording, result } = await cluster.record(
      "guard",
      { watch: storedWatch(watch) },
      (evidence) =>
        together(
          () => stateOf(look, evidence),
          () => updatesOf(watch, evidence),
          () => admissionsOf(watch, evidence),
        ),
      at,
    );
    const [state, updates, admissions] = result;
    const outlook = vigil.add({ ...state, updates, admissions, at });
    if (samples === 1 && state.examination.blocked) return { outlook, recording, samples };
    await screen.show(at, at - since, outlook.signals);
    const states = outlook.signals.map(({ state }) => state);
    const isOpen =
      states.includes("over") ||
      (outlook.isBlind && !outlook.wasBlind) ||
      Object.values(vigil.lacking).some(({ length }) => length > 0);
    const overtime = at - since - flags.for;
    if (overtime >= 0) late++;
    // One slow sample can use up the overtime, and a breach takes two.
    const isOutOfTime = late > 2 && overtime > 2 * (flags.tolerance + flags.interval);
    if (states.includes("breach") || (overtime >= 0 && (!isOpen || isOutOfTime))) {
      await screen.clear();
      return { outlook, recording, samples };
    }
    const next = overtime < 0 ? Math.min(at + flags.interval, since + flags.for) : at + flags.interval;
    await sleep(Math.max(0, next - Date.now()), undefined, { signal: host.interrupt }).catch(() =>
      Promise.reject(new Interrupted()),
    );
  }
}

/** The flags that say where to look, which the rollback needs too. A node's metadata may hold a secret, and is left out. */
const CARRIED = [
  "selector",
  "mesh",
  "meshNamespace",
  "context",
  "kubeconfig",
  "as",
  "asGroup",
  "store",
  "admin",
  "xds",
  "bootstrap",
  "nodeId",
  "nodeCluster",
  "protocol",
  "perType",
  "tls",
  "ca",
  "serverName",
  "cert",
  "key",
  "tokenFile",
];

function rollbackCommand({ id }: Version, flags: GuardFlags, { sweeps: [sweep] }: Watch): string {
  const scope = !sweep ? [] : sweep.everywhere ? ["-A"] : ["-n", sweep.namespace];
  const given = Object.entries(flags)
    .filter(([name]) => CARRIED.includes(name))
    .flatMap(([name, values]) => {
      const flag = `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
      return [values].flat().flatMap((value) => (value === true ? [flag] : [flag, String(value)]));
    });
  return shellCommand("meshdx", "history", "rollback", id, ...scope, ...given);
}

/** A history that cannot be read must not hide the breach. */
async function rollbackOf(
  watch: Watch,
  store: Store,
  flags: GuardFlags,
  cluster: Cluster,
  context: string,
): Promise<GuardResult["rollback"]> {
  try {
    const versions = await versionsFor(store, watch, context);
    if (versions.length === 0)
      return { why: "The history has no version of this scope. meshdx history record, or gate --record, adds one." };
    const { result } = await cluster.record(
      "history",
      {},
      (evidence) => attempt(() => chooseRollback(versions, watch, evidence)),
      Date.now(),
    );
    if (!result.ok)
      return { why: "The backends of the earlier versions could not be read. Try meshdx history rollback." };
    const { target, why } = result.value;
    return { version: target?.id, why, command: target && rollbackCommand(target, flags, watch) };
  } catch (error) {
    if (!(error instanceof UserFacingError)) throw error;
    return { why: messageOf(error) };
  }
}

export async function guard(flags: GuardFlags, host: Host): Promise<ExitCode> {
  const leniency = await leniencyOf(flags);
  return withCluster(flags, host, async (cluster) => {
    const watch = await watchOf(flags, cluster, host);
    const context = watch.sweeps.length > 0 ? cluster.context.name : "";
    const store = openStore(flags.store, cluster, host);
    if (flags.record) await store.check();
    const versions = (): Promise<Version[]> => versionsFor(store, watch, context);
    const given = flags.baseline === undefined ? undefined : await readBaseline(flags.baseline, versions);
    // A guard often starts after the change, so its first sample may be broken already.
    const version = given ? given.version : (await versions()).find(({ verdict }) => verdict === "healthy");
    const baseline = given?.baseline ?? (version && baselineFrom(version));
    const vigil = new Vigil(flags, leniency, { baseline, backends: version?.backends });

    const { outlook, recording, samples } = await keepWatch(watch, vigil, flags, cluster, host);
    const isBreach = outlook.signals.some(({ state }) => state === "breach");
    const rollback = isBreach ? await rollbackOf(watch, store, flags, cluster, context) : undefined;
    const examination: Examination = {
      ...outlook.examination,
      subject: `guard ${scopeOf(watch)}`,
      limits: [...(outlook.examination.limits ?? []), ...doubtsOf(outlook)],
      guard: { samples, signals: outlook.signals, rollback },
    };
    const source = { type: "live" as const, capturedAt: recording.capturedAt, context };
    try {
      const exitCode = await printReport(examination, source, leniency, flags, host);
      if (!flags.record) return exitCode;
      const { id } = await recordVersion(
        watch,
        { by: "guard", leniency, judged: toReport(examination, source, leniency) },
        store,
        cluster,
      );
      host.err(`Recorded as version ${id}.\n`);
      return exitCode;
    } finally {
      cluster.save(recording);
    }
  });
}
