import { setTimeout as sleep } from "node:timers/promises";
import type { TapCapture, TapStep } from "../../evidence/linkerd/tap-api.js";
import { redactTapFrame } from "../../evidence/linkerd/tap-redaction.js";
import { type Gap, gap } from "../../evidence/observation.js";
import type { TapSession } from "../../inspect/tap-session.js";
import type { TapScope } from "../../mesh/linkerd/tap-scope.js";
import { streamTap } from "../../probes/tap-stream.js";
import { messageOf } from "../../support/errors.js";
import type { Cluster } from "../cluster.js";
import type { TapOutput } from "./tap-output.js";
import type { TapFlags } from "./tap-question.js";

const TICK_MS = 1000;
const RETRY_MS = 1000;
/** The tap ends here rather than drop steps, so that a replay shows all that the run did. */
const MOST_SAVED_BYTES = 64 * 1024 * 1024;

export interface Listening {
  scope: TapScope;
  session: TapSession;
  output: TapOutput;
  cluster: Cluster;
  openedAt: number;
  interrupt: AbortSignal;
}

/** Prints the stream's lines until something ends it. Steps are kept only for --save. */
export async function listen(
  { scope, session, output, cluster, openedAt, interrupt }: Listening,
  { duration, save, watch }: TapFlags,
): Promise<TapCapture> {
  const stopper = new AbortController();
  const { signal } = stopper;
  const steps: TapStep[] = [];
  let savedBytes = 0;
  let durationMs = 0;
  let lastBreak: string | undefined;
  const elapsed = (): number => Math.max(0, Date.now() - openedAt);
  const stop = (why: string): void => {
    if (signal.aborted) return;
    durationMs = elapsed();
    stopper.abort(why);
  };
  const print = (lines: Parameters<TapOutput["lines"]>[0]): Promise<void> => {
    if (session.reachedLimit) stop("--limit was reached");
    return output.lines(lines);
  };
  const take = async (step: TapStep): Promise<void> => {
    if (signal.aborted) return;
    if (save !== undefined) {
      steps.push(step);
      savedBytes += JSON.stringify(step).length;
    }
    if (savedBytes > MOST_SAVED_BYTES) stop("the recording is full");
    await print(session.step(step));
  };
  const onFrame = (frame: Buffer): Promise<void> => {
    lastBreak = undefined;
    return take({ atMs: elapsed(), frame: redactTapFrame(frame, cluster.redactor) });
  };
  const undecodable = (error: unknown): Gap =>
    gap("undecodable", `a tap frame was not understood: ${messageOf(error)}`);

  const onInterrupt = (): void => stop("interrupted");
  interrupt.addEventListener("abort", onInterrupt);
  if (interrupt.aborted) onInterrupt();
  const deadline = duration === undefined ? undefined : setTimeout(() => stop("--duration passed"), duration);
  const ticker = setInterval(() => void (signal.aborted || print(session.tick(elapsed()))), TICK_MS);
  try {
    for (let isFirst = true; !signal.aborted; isFirst = false) {
      const end = await streamTap(await cluster.connect(), scope.subscription, onFrame, signal).catch(undecodable);
      if (end.detail !== lastBreak) await take({ atMs: elapsed(), broke: end.detail, help: end.help });
      lastBreak = end.detail;
      // A refusal of the first request will not mend itself. A later one may be a tap server that is still starting.
      if (!watch || (isFirst && end.gap === "denied")) stop("the stream ended");
      await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
    }
  } finally {
    clearTimeout(deadline);
    clearInterval(ticker);
    interrupt.removeEventListener("abort", onInterrupt);
  }
  await output.lines(session.close(durationMs));
  return { steps, durationMs, stoppedBy: String(signal.reason) };
}
