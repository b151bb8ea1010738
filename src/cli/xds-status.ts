import { type Command, Option } from "commander";
import type { StatusFlags } from "../commands/xds/status.js";
import { addExamples, adminAddress, duration, outputOption, type Run, repeated } from "./options.js";
import { addXdsSourceOptions } from "./xds-source.js";

export function addXdsStatus(group: Command, run: Run): void {
  const command = group
    .command("status")
    .summary("show what Envoys have accepted and rejected")
    .description(
      "Show, for each Envoy and type, what was accepted, rejected or is warming. It exits 1 on a rejection or a lost stream.",
    )
    .option("--admin <host:port>", "an Envoy's admin port (repeatable)", (text, earlier?: string[]) =>
      repeated(adminAddress(text), earlier),
    )
    .option("--dump <file>", "a saved config_dump (repeatable)", repeated)
    .addOption(outputOption("text", "json", "yaml"))
    .addOption(new Option("--timeout <duration>", "the deadline").argParser(duration).default(10_000, "10s"))
    .addOption(
      new Option("--window <duration>", "the pause before a second sample").argParser(duration).default(1000, "1s"),
    );
  addExamples(
    addXdsSourceOptions(command),
    "meshdx xds status --admin localhost:9901",
    "meshdx xds status --admin edge-1:9901 --admin edge-2:9901 --xds control:18000",
  ).action((flags: StatusFlags) =>
    run(async (host) => (await import("../commands/xds/status.js")).xdsStatus(flags, host)),
  );
}
