import { type Command, Option } from "commander";
import { addIdentity } from "./linkerd-identity.js";
import { addTap } from "./linkerd-tap.js";
import { addEndpoints, addPolicy, addProfile } from "./linkerd-views.js";
import { addClusterOptions, addExamples, hostAndPort, outputOption, type Run } from "./options.js";

/** A flag such as --destination, which names one API's address in place of a kubeconfig. */
export function addressOption(api: string, usual: string): Option {
  return new Option(`--${api} <host:port>`, `dial this address and leave Kubernetes alone, as in ${usual}`).argParser(
    hostAndPort,
  );
}

/** What every `meshdx linkerd` command takes: the cluster's flags, --save and -o. */
export function addLinkerdOptions(command: Command): Command {
  return addClusterOptions(command)
    .optionsGroup("Output:")
    .addOption(outputOption("text", "json", "yaml"));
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
