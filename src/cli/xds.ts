import type { Command } from "commander";
import { addExamples, type Run } from "./options.js";
import { addGet } from "./xds-get.js";
import { addXdsLint } from "./xds-lint.js";
import { addXdsStatus } from "./xds-status.js";

export function addXdsCommands(program: Command, run: Run): void {
  const xds = program.command("xds").description("read an xDS server, the ACK state of Envoys, or Envoy config files");
  addExamples(
    xds,
    "meshdx xds get --xds localhost:18000 --node-id edge",
    "meshdx xds lint envoy.yaml",
    "meshdx xds status -n shop",
  );
  const commands: ((group: Command, run: Run) => void)[] = [
    // One line a command, in the order of the help.
    addGet,
    addXdsStatus,
    addXdsLint,
  ];
  for (const add of commands) add(xds, run);
}
