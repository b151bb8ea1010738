import { examineSweep } from "../diagnosis/sweep/examine.js";
import type { Progress } from "../diagnosis/sweep/looks.js";
import type { Sweep } from "../evidence/sweep.js";
import type { ExitCode } from "../support/errors.js";
import { type Cluster, type ClusterFlags, withCluster } from "./cluster.js";
import type { Host } from "./host.js";
import { parseLabelSelector } from "./label-selector.js";
import { checkNamespace } from "./names.js";
import { leniencyOf, printReport, type ReportFlags } from "./reporting.js";

export interface ScopeFlags extends ClusterFlags, Pick<Sweep, "maxPods" | "maxDumps" | "mesh" | "meshNamespace"> {
  allNamespaces?: boolean;
  selector?: string;
}

export function sweepOf(flags: ScopeFlags, cluster: Cluster): Sweep {
  const { allNamespaces = false, selector, maxPods, maxDumps, mesh, meshNamespace, context } = flags;
  return {
    selector: parseLabelSelector(selector ?? ""),
    namespace: checkNamespace(cluster.namespace),
    everywhere: allNamespaces,
    maxPods,
    maxDumps,
    mesh,
    meshNamespace: meshNamespace && checkNamespace(meshNamespace),
    context,
  };
}

export async function check(flags: ScopeFlags & ReportFlags, host: Host): Promise<ExitCode> {
  const leniency = await leniencyOf(flags, { needsReasons: true });
  return withCluster(flags, host, async (cluster) => {
    const sweep = sweepOf(flags, cluster);
    const progress: Progress = (look, done, total) => {
      if (total > 0) cluster.stage = `${look === 0 ? "Checking" : "Looking again"}: ${done} of ${total} parts`;
    };
    const { recording, result } = await cluster.record("check", sweep, (evidence) =>
      examineSweep(sweep, evidence, progress),
    );
    const source = { type: "live" as const, capturedAt: recording.capturedAt, context: recording.context };
    try {
      return await printReport(result, source, leniency, flags, host);
    } finally {
      cluster.save(recording);
    }
  });
}
