import { setTimeout as sleep } from "node:timers/promises";
import { healthyShare } from "../../change/backends.js";
import { contentOf } from "../../change/content/live.js";
import { lagRun } from "../../change/convergence/convergence.js";
import { errorKey, errorsIn, familyOf } from "../../change/harm.js";
import { sourcesOf } from "../../change/sources.js";
import { type Look, stateOf } from "../../change/state.js";
import type { Version } from "../../change/version.js";
import type { Leniency } from "../../diagnosis/leniency.js";
import { toUnknown } from "../../diagnosis/obstacles.js";
import type { Report } from "../../diagnosis/report.js";
import { toReport } from "../../diagnosis/verdict.js";
import { attempt, together } from "../../evidence/attempt.js";
import { scopeOf, storedWatch, type Watch } from "../../evidence/watch.js";
import { toJson, toYaml } from "../../render/data.js";
import { CannotTellError, EXIT, type ExitCode } from "../../support/errors.js";
import { percent, plural, printable } from "../../support/text.js";
import { type Cluster, withCluster } from "../cluster.js";
import { openStore, type Store } from "../history/store.js";
import type { Host } from "../host.js";
import { leniencyOf, type ReportFlags } from "../reporting.js";
import { type WatchFlags, watchOf } from "./watch.js";

export interface RecordFlags extends WatchFlags, ReportFlags {
  note?: string;
  store?: string;
}

const SECOND_LOOK_MS = 1000;

interface Occasion extends Pick<Version, "by" | "note"> {
  leniency: Leniency;
  /** What a gate or a guard has just said. A version is no better than that. */
  judged?: Report;
}

export async function recordVersion(
  asked: Watch,
  { by, note, leniency, judged }: Occasion,
  store: Store,
  cluster: Cluster,
): Promise<Version> {
  const watch = { ...asked, sweeps: asked.sweeps.map(({ named: _, ...sweep }) => sweep) };
  const take = (look: Look) =>
    cluster.record(
      "history",
      { watch: storedWatch(watch) },
      (evidence) =>
        together(
          () => stateOf(look, evidence),
          () =>
            attempt(() =>
              together(
                () => sourcesOf(watch, evidence),
                () => contentOf(watch, evidence),
              ),
            ),
        ),
      Date.now(),
    );
  let taken = await take({ watch, lacking: {} });
  const { lacking } = taken.result[0].progress;
  // Only what a proxy lacks twice is more than a push on its way.
  if (Object.values(lacking).some(({ length }) => length > 0))
    taken = await sleep(SECOND_LOOK_MS).then(() => take({ watch, lacking }));
  const {
    recording: { capturedAt, context },
    result: [{ examination, progress, backends }, kept],
  } = taken;
  const obstacle = examination.blocked ?? (kept.ok ? undefined : kept.obstacle);
  if (obstacle || !kept.ok) {
    const { why = "", help = "" } = obstacle ? toUnknown(obstacle) : {};
    throw new CannotTellError(`Nothing was recorded: ${why.replace(/\.$/, "")}.`, help);
  }
  const whole = {
    ...examination,
    runs: [...examination.runs, lagRun(progress.lags)],
    limits: [...(examination.limits ?? []), ...progress.obstacles],
    inventory: undefined,
  };
  const report = toReport(whole, { type: "live", capturedAt, context }, leniency);
  const own = errorsIn(report.findings);
  const verdicts = [report.verdict, judged?.verdict];
  const [objects, content] = kept.value;
  return store.add({
    recordedAt: capturedAt,
    by,
    note,
    context,
    scope: scopeOf(watch),
    watch: storedWatch(watch),
    verdict: verdicts.includes("unhealthy") ? "unhealthy" : verdicts.includes("unknown") ? "unknown" : "healthy",
    isAccepted: progress.lags.length === 0 && !report.findings.flatMap(familyOf).some(({ axis }) => axis === "nack"),
    errors: [
      ...own,
      ...errorsIn(judged?.findings ?? []).filter((error) => !own.map(errorKey).includes(errorKey(error))),
    ],
    unknowns: report.unknowns.map(({ what }) => what),
    backends,
    objects,
    content,
  });
}

export async function record(flags: RecordFlags, host: Host): Promise<ExitCode> {
  const leniency = await leniencyOf(flags);
  return withCluster(flags, host, async (cluster) => {
    const watch = await watchOf(flags, cluster, host);
    const store = openStore(flags.store, cluster, host);
    await store.check();
    const version = await recordVersion(watch, { by: "history", note: flags.note, leniency }, store, cluster);
    const { id, scope, verdict, isAccepted, errors, unknowns } = version;
    const objects = version.objects.filter(({ isUnread }) => !isUnread);
    const share = healthyShare(version.backends);
    const facts = [
      verdict,
      ...(isAccepted ? [] : ["not accepted by every proxy"]),
      ...(errors.length > 0 ? [plural(errors.length, "error")] : []),
      ...(objects.length > 0 ? [plural(objects.length, "object")] : []),
      ...(share === undefined ? [] : [`${percent(share)} of endpoints healthy`]),
    ];
    const data = { id, scope, verdict, isAccepted, errors, unknowns, healthyShare: share };
    const line = `${printable(`Recorded ${scope} as version ${id}: ${facts.join(", ")}.`)}\n`;
    await host.out(flags.output === "text" ? line : flags.output === "json" ? toJson(data) : toYaml(data));
    return EXIT.healthy;
  });
}
