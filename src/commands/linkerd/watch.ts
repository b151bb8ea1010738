import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { observed } from "../../evidence/observation.js";
import type { Inquiry, ViewName } from "../../inspect/inquiry.js";
import { Remarks } from "../../inspect/remarks.js";
import type { Happening, WatchEvent } from "../../inspect/watch/happenings.js";
import { Journal } from "../../inspect/watch/journal.js";
import { Timeline } from "../../inspect/watch/timeline.js";
import { planWatch, type WatchPlan } from "../../inspect/watch/watched.js";
import { isReady } from "../../mesh/kube/pods.js";
import { namesOf } from "../../mesh/kube/refs.js";
import { controlPlanePods } from "../../mesh/linkerd/control-plane.js";
import { CannotTellError, type ExitCode, UserFacingError } from "../../support/errors.js";
import { capitalize } from "../../support/text.js";
import type { Cluster } from "../cluster.js";
import type { Host } from "../host.js";
import type { ViewFlags } from "./inquiry.js";
import { WatchAccess } from "./watch-access.js";
import { exitCodeOf, JOURNAL_KEY, printEvents } from "./watch-output.js";
import { Roster } from "./watch-roster.js";

const DONE = Symbol("the watch has ended as it should");
const POLL_MS = 2000;
/** Services and workloads take larger lists than the replicas do, so they are read on every fifth poll. */
const POLLS_A_PLAN = 5;

/** Yields a new plan when the replicas change, and now and then in any case. What cannot be read stays as it was. */
async function* replans(
  name: ViewName,
  inquiry: Inquiry,
  first: WatchPlan,
  access: WatchAccess,
): AsyncGenerator<WatchPlan> {
  let plan = first;
  let known: string | undefined;
  for (let poll = 1; plan.install; poll++) {
    const pods = controlPlanePods(plan.install.namespace);
    await sleep(POLL_MS, undefined, { signal: access.signal });
    try {
      const ready = await access.ask((evidence) => evidence.maybe(pods)?.filter(isReady));
      if (!ready) access.renew();
      const names = ready && namesOf(ready).join();
      if (names === known && poll % POLLS_A_PLAN !== 0) continue;
      known = names;
      const next = await access.ask((evidence) => planWatch(name, inquiry, evidence));
      const isPartial = next.remarks.unknowns.length > 0;
      plan = isPartial
        ? { ...plan, replicas: next.replicas.length > 0 ? next.replicas : plan.replicas, remarks: next.remarks }
        : next;
    } catch (error) {
      // What was a mistake at the start, such as a workload that does not exist, is now news.
      if (!(error instanceof UserFacingError)) throw error;
      access.renew();
      const remarks = new Remarks();
      remarks.unknowns.push({ what: "target", why: error.message, help: error.help ?? "" });
      plan = { ...plan, remarks: remarks.conclude() };
    }
    yield plan;
  }
}

/** Prints a timeline until Ctrl-C, a closed pipe or --duration. The exit code is for how things stand then. */
export async function watch(
  name: ViewName,
  inquiry: Inquiry,
  flags: ViewFlags,
  cluster: Cluster,
  host: Host,
): Promise<ExitCode> {
  const capturedAt = new Date().toISOString();
  const first = await cluster.record("", inquiry, (evidence) => planWatch(name, inquiry, evidence));
  let plan = first.result;
  const [obstacle] = plan.remarks.unknowns;
  if (obstacle) throw new CannotTellError(`${capitalize(obstacle.why).replace(/\.$/, "")}.`, obstacle.help);

  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const timeline = new Timeline();
  const journal = flags.save === undefined ? undefined : new Journal();
  const note = (happening: Happening): WatchEvent[] => {
    const timed = { ...happening, at: Date.now() };
    const events = timeline.apply(timed);
    if (events) journal?.add(timed);
    return events ?? [];
  };
  const tell = async (happening: Happening): Promise<void> => {
    if (stop.signal.aborted) return;
    const events = note(happening);
    const printed = printEvents(events, flags.output, host);
    if (happening.type === "drop" || events.some(({ type }) => type === "config")) reconcile();
    await printed;
  };
  const access = new WatchAccess(flags, host, stop.signal);
  const ended = new Promise<void>((resolve, reject) => {
    stop.signal.addEventListener("abort", () => (stop.signal.reason === DONE ? resolve() : reject(stop.signal.reason)));
  });
  const fail = (error: unknown): void => stop.abort(error);
  const finish = (): void => stop.abort(DONE);
  const roster = new Roster({ access, redactor: cluster.redactor, tell }, fail);
  const reconcile = (): void => roster.reconcile(plan, [...plan.watched, ...timeline.backends]);
  const adopt = (next: WatchPlan): Promise<void> => {
    plan = next;
    const told = tell({ type: "plan", replicas: plan.replicas.map((replica) => replica.name), remarks: plan.remarks });
    reconcile();
    return told;
  };
  const keepPlanning = async (): Promise<void> => {
    await adopt(plan);
    for await (const next of replans(name, inquiry, plan, access)) await adopt(next);
  };
  const keepTicking = async (): Promise<void> => {
    for (;;) {
      await sleep(flags.window, undefined, { signal: stop.signal });
      if (timeline.needsTick) await tell({ type: "tick" });
    }
  };

  host.interrupt.addEventListener("abort", finish);
  const timer = flags.duration === undefined ? undefined : setTimeout(finish, flags.duration);
  Promise.all([keepPlanning(), keepTicking()]).catch(fail);
  try {
    await ended;
  } finally {
    clearTimeout(timer);
    host.interrupt.removeEventListener("abort", finish);
    roster.close();
  }
  const summary = note({ type: "stop" });
  // Saved first, since a reader that has stalled would hold up the summary.
  const entry = { elapsedMs: Date.now() - Date.parse(capturedAt), read: () => observed(journal?.happenings) };
  cluster.save({
    ...first.recording,
    command: `linkerd ${name}`,
    capturedAt,
    entries: new Map([[JOURNAL_KEY, entry]]),
  });
  await printEvents(summary, flags.output, host);
  return exitCodeOf(summary);
}
