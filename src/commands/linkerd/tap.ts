import { attempt } from "../../evidence/attempt.js";
import { Evidence } from "../../evidence/evidence.js";
import { joinTapRecording } from "../../evidence/linkerd/tap-recording.js";
import { TapSession } from "../../inspect/tap-session.js";
import { summarize } from "../../inspect/tap-summary.js";
import { readBaseline } from "../../mesh/linkerd/tap-counters.js";
import { type TapScope, tapScopeOf } from "../../mesh/linkerd/tap-scope.js";
import type { ExitCode } from "../../support/errors.js";
import { capitalize, plural, printable } from "../../support/text.js";
import { type Cluster, withCluster } from "../cluster.js";
import { type Host, READER_LEFT } from "../host.js";
import { listen } from "./tap-listen.js";
import { TapOutput } from "./tap-output.js";
import { type TapFlags, tapQuestionOf } from "./tap-question.js";

const COMMAND = "linkerd tap";
/** What the closing look may take after Ctrl-C, which leaves the process little more than this. */
const LAST_LOOK_MS = 1200;

function announce({ pods, tapped, to, leftOut }: TapScope, host: Host): void {
  const lines = [
    `Tapping ${plural(pods.length, "pod")} of ${tapped.label}${to ? `, for calls to ${to.label}` : ""}. Times are UTC. Ctrl-C ends it with a summary.`,
    ...leftOut.map(({ message }) => `${capitalize(message)}.`),
  ];
  host.err(`${lines.map(printable).join("\n")}\n`);
}

async function tapOn(
  cluster: Cluster,
  target: string | undefined,
  flags: TapFlags,
  host: Host,
  onOpen: () => void,
): Promise<ExitCode> {
  const question = tapQuestionOf(target, flags, cluster);
  const output = new TapOutput(question, flags.output, host);
  const opening = await cluster.record(COMMAND, question, (evidence) => {
    const found = attempt(() => tapScopeOf(question, evidence));
    if (found.ok) readBaseline(found.value, evidence);
    return found;
  });
  if (!opening.result.ok) {
    cluster.save(opening.recording);
    return output.blocked(opening.result.obstacle);
  }
  onOpen();
  const scope = opening.result.value;
  announce(scope, host);
  const openedAt = Date.now();
  const session = new TapSession(scope, openedAt);
  const capture = await listen({ scope, session, output, cluster, openedAt, interrupt: host.interrupt }, flags);

  const before = new Evidence(opening.recording);
  const since = Date.now() - (host.interrupt.aborted ? Math.max(0, flags.timeout - LAST_LOOK_MS) : 0);
  const closing = await cluster.record(
    COMMAND,
    question,
    (after) => summarize(scope, session.tally, capture, { before, after }),
    since,
  );
  try {
    return await output.summary(closing.result, host.interrupt.reason === READER_LEFT);
  } finally {
    cluster.save(joinTapRecording(opening.recording, openedAt, capture, closing.recording));
  }
}

export async function tap(target: string | undefined, flags: TapFlags, host: Host): Promise<ExitCode> {
  // Once the stream is open, Ctrl-C ends only the stream: the summary still needs the cluster.
  const early = new AbortController();
  const abort = (): void => early.abort();
  const onOpen = (): void => host.interrupt.removeEventListener("abort", abort);
  host.interrupt.addEventListener("abort", abort);
  if (host.interrupt.aborted) abort();
  return withCluster(flags, { ...host, interrupt: early.signal }, (cluster) =>
    tapOn(cluster, target, flags, host, onOpen),
  );
}
