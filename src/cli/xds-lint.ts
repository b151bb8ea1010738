import type { Command } from "commander";
import type { LintFlags } from "../commands/xds/lint.js";
import { addExamples, addReportOptions, type Run } from "./options.js";

export function addXdsLint(xds: Command, run: Run): void {
  const command = xds
    .command("lint")
    .summary("say what Envoy would reject in config files, or accept and then fail on")
    .description(
      "Say what Envoy would reject in config files, or accept and then fail on. It works offline, and lints the files together.",
    )
    .argument(
      "<file...>",
      "a bootstrap, a config_dump, DiscoveryResponses or bare resources, as YAML or JSON; - is standard input",
    )
    .option("--complete", "the files hold every resource, so that a name they lack is a dangling reference");
  addExamples(
    addReportOptions(command),
    "meshdx xds lint envoy.yaml",
    "meshdx xds lint envoy.yaml lds.yaml cds.yaml --complete -o junit",
    "curl -s 'localhost:9901/config_dump?include_eds' | meshdx xds lint -",
  ).action((files: string[], flags: LintFlags) =>
    run(async (host) => (await import("../commands/xds/lint.js")).lintFiles(files, flags, host)),
  );
}
