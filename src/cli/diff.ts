import type { Command } from "commander";
import type { DiffFlags } from "../commands/diff.js";
import { addClusterOptions, examples, outputOption, type Run, withoutSave } from "./options.js";
import { storeOption } from "./watch-options.js";

const SIDES = `
Each side is one of:
  FILE          a recording that --save wrote, or an Envoy's config_dump (- is standard input)
  VERSION       one that meshdx history list shows
  deploy/NAME   a live proxy (or sts/, ds/, job/, pod/; each NAME[.NAMESPACE])
  HOST:PORT     a live Envoy's admin`;

const EXIT_CODES = "Exit codes: 0 same, 1 different, 2 bad usage or unreadable input, 3 could not tell.";

export function addDiff(program: Command, run: Run): void {
  const command = program
    .command("diff")
    .summary("compare two recordings, versions or proxies, in terms of traffic")
    .description(
      "Compare two recordings, history versions or live proxies by content, and say what the difference means for traffic. Order, versions, timestamps and pod addresses do not count.",
    )
    .argument("<a>", "the earlier side")
    .argument("<b>", "the later side")
    .addOption(outputOption("text", "json", "yaml", "markdown"))
    .addOption(storeOption());
  // It reads one pod of each side, once.
  for (const option of withoutSave(addClusterOptions(command, 30)).options)
    if (["window", "max-pods"].includes(option.name())) option.hideHelp();
  command
    .addHelpText("after", SIDES)
    .addHelpText(
      "after",
      `${examples(
        "meshdx diff before.json after.json",
        "meshdx diff deploy/web deploy/web-canary -n shop",
        "meshdx diff latest deploy/client -n shop",
        "meshdx diff dump.json localhost:9901 -o json",
      )}\n\n${EXIT_CODES}`,
    )
    .action((a: string, b: string, flags: DiffFlags) =>
      run(async (host) => (await import("../commands/diff.js")).diff(a, b, flags, host)),
    );
}
