import { type Command, InvalidArgumentError, Option } from "commander";
import { addIdentity } from "./linkerd-identity.js";
import { addTap } from "./linkerd-tap.js";
import { addEndpoints, addPolicy, addProfile } from "./linkerd-views.js";
import { addClusterOptions, duration, EXIT_CODES, examples, outputOption, type Run } from "./options.js";

function hostAndPort(text: string): string {
  const port = Number(/^(?:\[[\da-f:.]+\]|[\w.-]+):(\d{1,5})$/i.exec(text)?.[1]);
  if (!(port >= 1 && port <= 65_535)) throw new InvalidArgumentError("Write HOST:PORT, with an IPv6 host in brackets.");
  return text;
}

/** A flag such as --destination, which names one API's address in place of a kubeconfig. */
export function addressOption(api: string, usual: string): Option {
  return new Option(`--${api} <host:port>`, `dial this address and leave Kubernetes alone, as in ${usual}`).argParser(
    hostAndPort,
  );
}

export function durationOption(description: string): Option {
  return new Option("--duration <duration>", description).argParser(duration);
}

/** What every `meshdx linkerd` command takes: the cluster's flags, --save and -o. */
export function addLinkerdOptions(command: Command): Command {
  return addClusterOptions(command)
    .optionsGroup("Output:")
    .addOption(outputOption("text", "json", "yaml"));
}

/** Ends a command's help with its examples and the exit codes. */
export function addExamples(command: Command, ...lines: string[]): Command {
  return command.addHelpText("after", `${examples(...lines)}\n\n${EXIT_CODES}`);
}

export function addLinkerdCommands(program: Command, run: Run): void {
  const linkerd = program.command("linkerd").description("show what one of Linkerd's APIs serves, decoded");
  addExamples(linkerd, "meshdx linkerd endpoints svc/web -n shop", "meshdx linkerd tap deploy/web -n shop");
  const commands: ((group: Command, run: Run) => void)[] = [
    // One line a command, in the order of the help.
    addEndpoints,
    addProfile,
    addPolicy,
    addIdentity,
    addTap,
  ];
  for (const add of commands) add(linkerd, run);
}
