import { type Command, InvalidArgumentError, Option } from "commander";
import type { GateFlags } from "../commands/change/gate.js";
import type { GuardFlags } from "../commands/change/guard.js";
import type { RecordFlags } from "../commands/change/record.js";
import { addHistory } from "./history.js";
import {
  addExamples,
  addLeniencyOptions,
  addReportOptions,
  duration,
  examples,
  outputOption,
  type Run,
  repeated,
  withoutSave,
} from "./options.js";
import { addWatchOptions, storeOption } from "./watch-options.js";

const BASELINE = "what was wrong before: a recording, a JSON report, or a version of the history";

/** From 0 to 1. */
function share(text: string): number {
  const [, number, sign] = /^(\d*\.?\d+)(%?)$/.exec(text) ?? [];
  const value = Number(number) / (sign ? 100 : 1);
  if (!(value <= 1)) throw new InvalidArgumentError("Write a share, such as 5% or 0.05.");
  return value;
}

function count(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("Write a whole number from 0.");
  return Number(text);
}

function addRecordOptions(command: Command): Command {
  return command.optionsGroup("History:").option("--record", "add the outcome to the history").addOption(storeOption());
}

function addGate(program: Command, run: Run): void {
  const command = program
    .command("gate")
    .summary("wait until a change is in effect and harmless")
    .description(
      "Wait until a change has reached every replica and proxy, and fail if it does harm. It changes nothing in the mesh.",
    )
    .optionsGroup("The change:")
    .option("-f, --filename <path>", "what was applied: a file, a folder, or - (repeatable)", repeated)
    .option("--absent", "the files' objects were deleted")
    .option("--baseline <file|version>", BASELINE)
    .option("--expect <file>", "calls, and what should come of each")
    .addOption(new Option("--canary <labels>", "gate these pods, and compare them with the rest").conflicts("admin"))
    .option("--wait-for-drain", "also wait until replaced listeners have drained");
  addExamples(
    addReportOptions(addRecordOptions(addWatchOptions(command))),
    "meshdx gate -f route.yaml -n shop    # straight after kubectl apply",
    "meshdx gate -f deploy/ --expect calls.yaml --baseline latest --record -o junit",
    "meshdx gate -f policy.yaml -n shop --canary version=v2",
    "meshdx gate --xds localhost:18000 --admin localhost:9901 --admin localhost:9902",
  ).action((flags: GateFlags) => run(async (host) => (await import("../commands/change/gate.js")).gate(flags, host)));
}

function addGuard(program: Command, run: Run): void {
  const timed = (flags: string, description: string, seconds: number): Option =>
    new Option(flags, description)
      .argParser(duration)
      .default(seconds * 1000, seconds < 60 ? `${seconds}s` : `${seconds / 60}m`);
  const command = program
    .command("guard")
    .summary("keep watching after a change, and name the version to go back to")
    .description(
      "Keep watching after a change. On a breach it exits 1, with the cause and the version to go back to. It changes nothing in the mesh.",
    )
    .optionsGroup("The watch:")
    .addOption(timed("--for <duration>", "how long to watch", 600))
    .addOption(timed("--interval <duration>", "the time between samples", 5))
    .addOption(timed("--tolerance <duration>", "how long a threshold may be passed before that is a breach", 10))
    .option("--baseline <file|version>", `${BASELINE} (default: the newest good version, or the first sample)`)
    .optionsGroup("Thresholds:")
    .addOption(
      new Option("--max-nack-ratio <share>", "rejected updates, of all in the last minute")
        .argParser(share)
        .default(0.05, "5%"),
    )
    .addOption(
      new Option("--max-drift <count>", "proxies and replicas that stay out of step").argParser(count).default(0),
    )
    .addOption(
      new Option("--min-healthy <share>", "a backend's healthy endpoints, of those wanted")
        .argParser(share)
        .default(0.7, "70%"),
    )
    .addOption(
      new Option("--max-denied <share>", "calls that a workload's policy turns away, of all that it gets")
        .argParser(share)
        .default(0.25, "25%"),
    )
    .addOption(new Option("--max-new-errors <count>", "errors that the baseline lacks").argParser(count).default(0));
  addExamples(
    addReportOptions(addRecordOptions(addWatchOptions(command))),
    "meshdx guard -n shop --for 10m --record",
    "meshdx guard -n shop --min-healthy 50% --tolerance 30s --store configmap:ops",
    "meshdx guard --xds localhost:18000 --admin localhost:9901 --admin localhost:9902",
  ).action((flags: GuardFlags) =>
    run(async (host) => (await import("../commands/change/guard.js")).guard(flags, host)),
  );
}

function addRecord(history: Command, run: Run): void {
  const command = history
    .command("record")
    .summary("add the scope's present state to the history")
    .description(
      "Add the scope's present state to the history. It exits 0 once that is stored, whatever the verdict on it.",
    )
    .option("--note <text>", "a remark to keep with it")
    .addOption(storeOption())
    .addOption(outputOption("text", "json", "yaml"))
    .addHelpText("after", examples("meshdx history record -n shop --note 'before the canary'"));
  addLeniencyOptions(withoutSave(addWatchOptions(command)).optionsGroup("The verdict:")).action((flags: RecordFlags) =>
    run(async (host) => (await import("../commands/change/record.js")).record(flags, host)),
  );
}

export function addChangeCommands(program: Command, run: Run): void {
  addGate(program, run);
  addGuard(program, run);
  addRecord(addHistory(program, run), run);
}
