import { type Command, InvalidArgumentError, Option } from "commander";
import type { Host } from "../commands/host.js";
import { parseGoDuration } from "../support/duration.js";
import type { ExitCode } from "../support/errors.js";

// Flags that several commands share. This folder is loaded for --help, so it imports commands only on demand.

/** Wraps an action: gives it the host, and makes its result the exit code. */
export type Run = (action: (host: Host) => Promise<ExitCode>) => Promise<void>;

const LONGEST_MS = 24 * 60 * 60 * 1000;

/** Milliseconds. A bare number is seconds. */
export function duration(text: string): number {
  const ms = parseGoDuration(/^[\d.]+$/.test(text) ? `${text}s` : text);
  if (ms === undefined || ms < 1 || ms > LONGEST_MS)
    throw new InvalidArgumentError("Write a duration of up to 24h, such as 500ms, 30s or 2m.");
  return ms;
}

export function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Write a whole number from 1.");
  return Number(text);
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function outputOption(...formats: string[]): Option {
  return new Option("-o, --output <format>", "output format").choices(formats).default("text");
}

export function meshOption(description: string): Option {
  return new Option("--mesh <mesh>", description).choices(["linkerd", "istio"]);
}

export function addClusterOptions(command: Command, timeoutSeconds = 10, maxPods = 10): Command {
  return command
    .optionsGroup("Cluster:")
    .option("-n, --namespace <name>", "the namespace (default: the context's)")
    .option("--context <name>", "the kubeconfig context")
    .option("--kubeconfig <file>", "the kubeconfig, in place of KUBECONFIG or ~/.kube/config")
    .option("--as <user>", "a user to impersonate")
    .option("--as-group <group>", "a group to impersonate (repeatable)", repeated)
    .option("--mesh-namespace <name>", "the control plane's namespace, in place of detection")
    .addOption(
      new Option("--max-pods <count>", "how many pods stand for a workload").argParser(wholeNumber).default(maxPods),
    )
    .addOption(
      new Option("--timeout <duration>", "the deadline")
        .argParser(duration)
        .default(timeoutSeconds * 1000, `${timeoutSeconds}s`),
    )
    .addOption(
      new Option("--window <duration>", "the pause before a second sample").argParser(duration).default(1000, "1s"),
    )
    .option("--save <file>", "write a recording, without secrets, for meshdx replay");
}

/** For a command whose result is no report, so that `replay` would have nothing to show. */
export function withoutSave(command: Command): Command {
  command.options
    .find((option) => option.name() === "save")
    ?.hideHelp()
    .argParser(() => {
      throw new InvalidArgumentError("This command writes no recording. Keep its result with -o json.");
    });
  return command;
}

export function addReportOptions(command: Command): Command {
  return addLeniencyOptions(
    command.optionsGroup("Report:").addOption(outputOption("text", "json", "yaml", "junit", "markdown", "sarif")),
  );
}

export function addLeniencyOptions(command: Command): Command {
  return command
    .addOption(
      new Option("--fail-on <severity>", "the least severity that exits 1")
        .choices(["error", "warning"])
        .default("error"),
    )
    .option("--ignore <rule>", "let findings pass: RULE or RULE=KIND/[NAMESPACE/]NAME (repeatable)", repeated)
    .option("--ignore-file <file>", "the same, one a line, each with its reason after a #")
    .option("--allow-unknown <what>", "let an unknown pass, by its name or first word (repeatable)", repeated);
}

export const EXIT_CODES = "Exit codes: 0 healthy, 1 unhealthy, 2 bad usage or unreadable input, 3 could not tell.";

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}

export function hostAndPort(text: string): string {
  const port = Number(/^(?:\[[\da-f:.]+\]|[\w.-]+):(\d{1,5})$/i.exec(text)?.[1]);
  if (!(port >= 1 && port <= 65_535)) throw new InvalidArgumentError("Write HOST:PORT, with an IPv6 host in brackets.");
  return text;
}

/** An admin port is often copied from a browser or from curl. */
export function adminAddress(text: string): string {
  return hostAndPort(text.trim().replace(/^http:\/\/([^/]+).*/i, "$1"));
}

export function durationOption(description: string): Option {
  return new Option("--duration <duration>", description).argParser(duration);
}

/** Ends a command's help with its examples and the exit codes. */
export function addExamples(command: Command, ...lines: string[]): Command {
  return command.addHelpText("after", `${examples(...lines)}\n\n${EXIT_CODES}`);
}
