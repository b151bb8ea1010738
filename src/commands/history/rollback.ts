import { type Choice, chooseRollback, forceRollback } from "../../change/rollback.js";
import { attempt, MissingEvidence, NotChecked, type Obstacle } from "../../evidence/attempt.js";
import { scopeOf, storedWatch } from "../../evidence/watch.js";
import { remainderText, rollbackText } from "../../render/history/rollback-text.js";
import { summaryOf } from "../../render/history/versions-text.js";
import { CannotTellError, EXIT, type ExitCode } from "../../support/errors.js";
import { type WatchFlags, watchOf } from "../change/watch.js";
import { withCluster } from "../cluster.js";
import type { Host } from "../host.js";
import { withKubeconfig } from "../pasted.js";
import { formatted, type StoreFlags } from "./browse.js";
import { openStore, pickVersion, versionsFor } from "./store.js";

export type RollbackFlags = WatchFlags & StoreFlags;

function cannotCompare(obstacle: Obstacle): CannotTellError {
  const [why, help] =
    obstacle instanceof MissingEvidence
      ? [obstacle.gap.detail, obstacle.gap.help]
      : obstacle instanceof NotChecked
        ? [obstacle.why]
        : [obstacle.message, obstacle.help];
  return new CannotTellError(
    `Cannot compare the history with what is live (${obstacle.what}): ${why}.`,
    help ?? "See what a version holds with: meshdx history show ID -o yaml",
  );
}

function exitOf({ plan }: Choice): ExitCode {
  if (!plan) return EXIT.unhealthy;
  return plan.byHand.length > 0 ? EXIT.unknown : EXIT.healthy;
}

export function rollback(reference: string | undefined, flags: RollbackFlags, host: Host): Promise<ExitCode> {
  return withCluster(flags, host, async (cluster) => {
    const watch = await watchOf(flags, cluster, host);
    const context = watch.envoys.length > 0 ? "" : cluster.context.name;
    const store = openStore(flags.store, cluster, host);
    const versions = await versionsFor(store, watch, context);
    const where = `the history of ${scopeOf(watch)}${context && !store.isShared ? `, context ${context}` : ""}`;
    const named = reference === undefined ? undefined : pickVersion(versions, reference, where);
    const { result } = await cluster.record("history rollback", storedWatch(watch), (evidence) =>
      attempt(() => (named ? forceRollback(named, watch, evidence) : chooseRollback(versions, watch, evidence))),
    );
    if (!result.ok) throw cannotCompare(result.obstacle);
    const choice = result.value;
    const { target, current, why, passedOver, plan } = choice;
    for (const step of plan?.commands ?? []) step.command = withKubeconfig(step.command, flags.kubeconfig);
    const data = { target: target && summaryOf(target), current: current?.id, why, passedOver, ...plan };
    await host.out(formatted(flags, data, () => rollbackText(choice)));
    if (flags.output === "text") host.err(remainderText(choice));
    return exitOf(choice);
  });
}
