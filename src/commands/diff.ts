import { type Diff, diffOf } from "../change/diff/diff.js";
import { liveSide } from "../change/diff/live-side.js";
import type { Side } from "../change/diff/side.js";
import { toUnknown } from "../diagnosis/obstacles.js";
import { mapTogether } from "../evidence/attempt.js";
import { toJson, toYaml } from "../render/data.js";
import { diffMarkdown, diffText } from "../render/diff.js";
import { CannotTellError, EXIT, type ExitCode, UsageError } from "../support/errors.js";
import { type ClusterFlags, withCluster } from "./cluster.js";
import { openSide, type SideFlags } from "./diff-sides.js";
import type { Host } from "./host.js";

export interface DiffFlags extends ClusterFlags, SideFlags {
  output: "text" | "json" | "yaml" | "markdown";
}

const EXIT_BY_VERDICT: Record<Diff["verdict"], ExitCode> = {
  same: EXIT.healthy,
  different: EXIT.unhealthy,
  unknown: EXIT.unknown,
};

function readable(side: ReturnType<typeof liveSide>): Side {
  if (!("obstacle" in side)) return side;
  const { what, why, help } = toUnknown(side.obstacle);
  throw new CannotTellError(`Cannot read ${side.name}: ${what === side.name ? "" : `${what}: `}${why}.`, help);
}

export async function diff(a: string, b: string, flags: DiffFlags, host: Host): Promise<ExitCode> {
  if (a === "-" && b === "-") throw new UsageError("Only one side can be standard input.", "Give the other as a file.");
  return withCluster(flags, host, async (cluster) => {
    const opened = [await openSide(a, flags, cluster, host), await openSide(b, flags, cluster, host)];
    // Both at once, so that a push between two reads is as unlikely as it can be.
    const { result: sides } = await cluster.record(
      "diff",
      {},
      (evidence) => mapTogether(opened, (each) => ("content" in each ? each : liveSide(each, evidence))),
      Date.now(),
    );
    const result = diffOf(...(sides.map(readable) as [Side, Side]));
    const formats = { json: toJson, yaml: toYaml, markdown: diffMarkdown };
    await host.out(flags.output === "text" ? diffText(result, host.terminal) : formats[flags.output](result));
    return EXIT_BY_VERDICT[result.verdict];
  });
}
