import { toUnknown } from "../../diagnosis/obstacles.js";
import type { Obstacle } from "../../evidence/attempt.js";
import type { TapQuestion } from "../../evidence/linkerd/tap-question.js";
import type { TapLine } from "../../inspect/tap-lines.js";
import type { TapSummary } from "../../inspect/tap-summary.js";
import { toJson, toYaml } from "../../render/data.js";
import { tapLineText, tapSummaryText } from "../../render/linkerd/tap-text.js";
import { CannotTellError, EXIT, type ExitCode } from "../../support/errors.js";
import { capitalize } from "../../support/text.js";
import type { Host } from "../host.js";
import type { ViewFormat } from "./replay.js";

/** One JSON object a line, or one YAML document each, so that a reader need not wait for the end. */
export function streamed(value: unknown, output: "json" | "yaml"): string {
  return output === "json" ? toJson(value, 0) : `---\n${toYaml(value)}`;
}

export class TapOutput {
  constructor(
    private readonly question: TapQuestion,
    private readonly output: ViewFormat,
    private readonly host: Host,
  ) {}

  async lines(lines: readonly TapLine[]): Promise<void> {
    const { output, question, host } = this;
    const render = (line: TapLine): string =>
      output === "text" ? tapLineText(line, question.showHeaders, host.terminal) : streamed(line, output);
    if (lines.length > 0) await host.out(lines.map(render).join(""));
  }

  async summary(summary: TapSummary, readerLeft = false): Promise<ExitCode> {
    const { output, host } = this;
    if (readerLeft) host.err(tapSummaryText(summary, { color: false }));
    else await host.out(output === "text" ? tapSummaryText(summary, host.terminal) : streamed(summary, output));
    return EXIT[summary.verdict];
  }

  /** When nothing could be tapped, a person gets one error, and a program gets a summary beside it. */
  async blocked(obstacle: Obstacle): Promise<never> {
    const unknown = toUnknown(obstacle);
    const nothing = { durationMs: 0, requests: 0, succeeded: 0, failed: 0, shown: 0, probes: 0 };
    const lists = { failures: [], counted: [], unknowns: [unknown], notes: [] };
    if (this.output !== "text")
      await this.summary({
        type: "summary",
        schemaVersion: 1,
        verdict: "unknown",
        stoppedBy: "it could not start",
        ...nothing,
        ...lists,
      });
    throw new CannotTellError(`${capitalize(unknown.why).replace(/\.$/, "")}.`, unknown.help);
  }
}
