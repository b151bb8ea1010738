import { type Command, Option } from "commander";
import type { ScopeFlags } from "../commands/check.js";
import type { ReportFlags } from "../commands/reporting.js";
import { addClusterOptions, addExamples, addReportOptions, meshOption, type Run, wholeNumber } from "./options.js";

export function addScopeOptions(command: Command): Command {
  command
    .optionsGroup("Scope:")
    .option("-A, --all-namespaces", "every namespace that a mesh has a part in")
    .option("-l, --selector <labels>", "only pods and objects with these labels, and the Services of those pods")
    .addOption(meshOption("only this mesh"))
    .addOption(
      new Option("--max-dumps <count>", "how many Envoys' configs to read (default: by their size)").argParser(
        wholeNumber,
      ),
    );
  return addClusterOptions(command, 120, 5);
}

export function addCheck(program: Command, run: Run): void {
  const command = program
    .command("check")
    .summary("run every rule over a namespace or the cluster")
    .description(
      "Run every rule with no call named: the control planes, every Service and mesh object in scope, and what the proxies hold. It reads and port-forwards, and changes nothing.",
    );
  addExamples(
    addReportOptions(addScopeOptions(command)),
    "meshdx check -n shop",
    "meshdx check -A",
    "meshdx check -n shop -l app=web --fail-on warning",
    "meshdx check -A -o junit --ignore-file .meshdx-ignore > meshdx.xml",
    'meshdx check -A -o markdown >> "$GITHUB_STEP_SUMMARY"',
  ).action((flags: ScopeFlags & ReportFlags) =>
    run(async (host) => (await import("../commands/check.js")).check(flags, host)),
  );
}
