import type { Command } from "commander";
import type { ValidateFlags } from "../commands/validate/validate.js";
import { addClusterOptions, addExamples, addReportOptions, meshOption, type Run, repeated } from "./options.js";

export function addValidate(program: Command, run: Run): void {
  const command = program
    .command("validate")
    .summary("say why objects cannot be applied, and what they would break")
    .description("Say why objects cannot be applied, and what they would break if they could. It persists nothing.")
    .argument("[file...]", "the same as -f, for a hook that passes file names")
    .optionsGroup("The change:")
    .option(
      "-f, --filename <path>",
      "a YAML or JSON file, a folder of them, or - for standard input (repeatable)",
      repeated,
    )
    .option("--offline", "use no cluster and no kubeconfig")
    .option(
      "--complete",
      "with --offline: the files hold every object, so a name that they lack is a dangling reference",
    )
    .addOption(meshOption("the mesh of the files' namespaces, in place of detection"));
  addClusterOptions(command, 120);
  addExamples(
    addReportOptions(command),
    "meshdx validate -f profile.yaml -n shop",
    "helm template shop ./chart | meshdx validate -f - -n shop",
    "meshdx validate --offline -f deploy/ -o sarif > meshdx.sarif",
  ).action((files: string[], flags: ValidateFlags) =>
    run(async (host) => (await import("../commands/validate/validate.js")).validate(files, flags, host)),
  );
}
