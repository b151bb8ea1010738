import { surplusOf } from "../../change/history/standing.js";
import type { KubeFlags } from "../../probes/kubeconfig.js";
import { toJson, toYaml } from "../../render/data.js";
import { prunedText, summaryOf, versionsText, versionText } from "../../render/history/versions-text.js";
import { EXIT, type ExitCode, UsageError } from "../../support/errors.js";
import { withCluster } from "../cluster.js";
import type { Host } from "../host.js";
import { findVersion, openStore, type Store } from "./store.js";

// The commands that need only the store.

export interface StoreFlags extends KubeFlags {
  store?: string;
  output: "text" | "json" | "yaml";
}

export interface ListFlags extends StoreFlags {
  namespace?: string;
}

export interface PruneFlags extends StoreFlags {
  keep?: number;
  /** Milliseconds. */
  olderThan?: number;
  dryRun?: boolean;
}

export const formatted = ({ output }: StoreFlags, data: object, text: () => string): string =>
  output === "text" ? text() : output === "json" ? toJson(data) : toYaml(data);

function withStore(flags: StoreFlags, host: Host, work: (store: Store) => Promise<string>): Promise<ExitCode> {
  // Nothing is collected, and a store has its own deadline.
  return withCluster({ ...flags, timeout: 0, window: 0 }, host, async (cluster) => {
    await host.out(await work(openStore(flags.store, cluster, host)));
    return EXIT.healthy;
  });
}

export const list = (flags: ListFlags, host: Host): Promise<ExitCode> =>
  withStore(flags, host, async (store) => {
    const { versions: all, damaged } = await store.list();
    const versions = all.filter(
      ({ watch }) =>
        flags.namespace === undefined ||
        watch.sweeps.some(({ namespace, everywhere }) => everywhere || namespace === flags.namespace),
    );
    return formatted(flags, { versions: versions.map(summaryOf), damaged }, () => versionsText(versions));
  });

export const show = (reference: string, flags: StoreFlags, host: Host): Promise<ExitCode> =>
  withStore(flags, host, async (store) => {
    const version = await findVersion(store, reference);
    return formatted(flags, version, () => versionText(version));
  });

export async function prune(flags: PruneFlags, host: Host): Promise<ExitCode> {
  const { keep, olderThan, dryRun = false } = flags;
  if (keep === undefined && olderThan === undefined)
    throw new UsageError("Nothing says what to prune.", "Add --keep COUNT, --older-than AGE, or both.");
  return withStore(flags, host, async (store) => {
    const { versions, damaged } = await store.list();
    const since = olderThan === undefined ? undefined : Date.now() - olderThan;
    const removed = surplusOf(versions, { keep, since }, store.isShared).map(({ id }) => id);
    if (!dryRun) for (const id of removed.toReversed()) await store.remove(id);
    const leftovers = await store.tidy(dryRun);
    const pruned = { dryRun, removed, leftovers, kept: versions.length - removed.length, damaged };
    return formatted(flags, pruned, () => prunedText(pruned));
  });
}
