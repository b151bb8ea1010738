import type { Command } from "commander";
import type { StatusFlags } from "../commands/xds/status.js";
import { addClusterOptions, addExamples, adminAddress, outputOption, type Run, repeated } from "./options.js";
import { addXdsSourceOptions } from "./xds-source.js";

export function addXdsStatus(group: Command, run: Run): void {
  const command = group
    .command("status")
    .summary("show what Envoys have accepted and rejected")
    .description(
      "Show, for each of Istio's proxies or each named Envoy, and for each type, what was accepted, rejected or is warming. It exits 1 on a rejection or a lost stream.",
    )
    .argument("[workload]", "on Istio, read this workload's own proxies too, such as deploy/client")
    .option("-A, --all-namespaces", "on Istio, list every namespace (the default, for a user who may)")
    .option("--admin <host:port>", "an Envoy's admin port (repeatable)", (text, earlier?: string[]) =>
      repeated(adminAddress(text), earlier),
    )
    .option("--dump <file>", "a saved config_dump (repeatable)", repeated)
    .addOption(outputOption("text", "json", "yaml"));
  addExamples(
    addClusterOptions(addXdsSourceOptions(command)),
    "meshdx xds status",
    "meshdx xds status deploy/client -n shop",
    "meshdx xds status --admin localhost:9901",
    "meshdx xds status --admin edge-1:9901 --admin edge-2:9901 --xds control:18000",
  ).action((workload: string | undefined, flags: StatusFlags) =>
    run(async (host) => (await import("../commands/xds/status.js")).xdsStatus(workload, flags, host)),
  );
}
