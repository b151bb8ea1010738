import { setTimeout as sleep } from "node:timers/promises";
import type { Leniency } from "../../diagnosis/leniency.js";
import { toUnknown } from "../../diagnosis/obstacles.js";
import { type Attempt, attempt, MissingEvidence, type Obstacle } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { type Gap, gap } from "../../evidence/observation.js";
import type { Redactor } from "../../evidence/redactor.js";
import { blockedBy } from "../../inspect/xds/get-examination.js";
import { type GetQuestion, subscriptionsOf } from "../../inspect/xds/get-question.js";
import { type Target, targetOf } from "../../inspect/xds/get-target.js";
import { Holdings } from "../../probes/xds/holdings.js";
import { type Subscriber, subscribe } from "../../probes/xds/subscribe.js";
import { CannotTellError, type ExitCode, UserFacingError } from "../../support/errors.js";
import { capitalize } from "../../support/text.js";
import { Cluster } from "../cluster.js";
import { type Host, Interrupted } from "../host.js";
import type { GetFlags } from "./get-question.js";
import type { XdsSource } from "./source.js";
import { WatchPrinter } from "./watch-printer.js";

/** After this many failures in a row, the pod may be gone or the login stale, so both are looked up again. */
const FAILURES_A_LOOKUP = 3;
const LOOKUP_PAUSE_MS = 2000;

function cannotTell(obstacle: Obstacle, question: GetQuestion): CannotTellError {
  const { why, help } = toUnknown(blockedBy(obstacle, question).blocked ?? obstacle);
  return new CannotTellError(`${capitalize(why).replace(/\.$/, "")}.`, help);
}

/** Prints a timeline until Ctrl-C, a closed pipe, --duration, or a failure that asking again would not mend. */
export async function watch(
  question: GetQuestion,
  source: XdsSource | undefined,
  leniency: Leniency,
  flags: GetFlags,
  host: Host,
  { redactor, patienceMs }: { redactor: Redactor; patienceMs: number },
): Promise<ExitCode> {
  const signal = AbortSignal.any([
    host.interrupt,
    ...(flags.duration ? [AbortSignal.timeout(Math.ceil(flags.duration))] : []),
  ]);
  const holdings = new Holdings({ server: question, ...subscriptionsOf(question) });
  const printer = new WatchPrinter({ question, holdings, leniency, patienceMs, output: flags.output, host });
  let hasConnected = false;
  let needsLookup = false;
  const subscriber: Subscriber = {
    connected() {
      hasConnected = true;
      printer.connected();
    },
    changed: (changes, response) => printer.changed(changes, response),
    lost(why, failures) {
      if (hasConnected) printer.lost(why);
      needsLookup = hasConnected && !source && failures >= FAILURES_A_LOOKUP;
      return hasConnected && !needsLookup;
    },
  };

  /** Gives the failure that ends the watch, if one does. */
  async function follow(cluster: Cluster): Promise<Gap | undefined> {
    const aim = (evidence: Evidence): Attempt<Target> => attempt(() => targetOf(question, source, evidence));
    const { recording, result } = await cluster.record("", question, aim, Date.now());
    if (!result.ok) throw cannotTell(result.obstacle, question);
    [printer.subject, printer.context, needsLookup] = [result.value.subject, recording.context, false];
    const access = { kube: () => cluster.connect(), patienceMs, signal, redactor };
    const failure = await subscribe(result.value.request, holdings, subscriber, access);
    return needsLookup ? undefined : failure;
  }

  let failure: Gap | undefined;
  while (!signal.aborted && !failure) {
    // A progress line would be drawn over the timeline.
    const cluster = new Cluster(flags, { ...host, progress: () => {}, interrupt: signal });
    try {
      failure = await follow(cluster);
    } catch (error) {
      if (error instanceof Interrupted) break;
      // What was a mistake at the start, such as a workload without pods, is now news.
      if (!hasConnected || !(error instanceof UserFacingError)) throw error;
      printer.lost(gap("unreachable", error.message.replace(/\.$/, ""), { help: error.help }));
    } finally {
      cluster.close();
    }
    if (!failure) await sleep(LOOKUP_PAUSE_MS, undefined, { signal }).catch(() => {});
  }
  printer.outage = failure ?? printer.outage;
  if (failure && holdings.shelves.every(({ version }) => version === undefined))
    throw cannotTell(new MissingEvidence("xds", failure), question);
  return printer.finish();
}
