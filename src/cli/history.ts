import { type Command, InvalidArgumentError, Option } from "commander";
import type { ListFlags, PruneFlags, StoreFlags } from "../commands/history/browse.js";
import type { RollbackFlags } from "../commands/history/rollback.js";
import { DAY_MS, parseGoDuration } from "../support/duration.js";
import { examples, outputOption, type Run, repeated, wholeNumber, withoutSave } from "./options.js";
import { addWatchOptions, storeOption } from "./watch-options.js";

const VERSION = "an id, a unique start or end of one, or latest";
const ROLLBACK_EXITS =
  "Exit codes: 0 what is printed restores the version, 1 no version to go to, 2 bad usage, 3 something cannot be restored or read.";

/** Milliseconds. A bare number is refused, since seconds where days were meant would empty the history. */
function age(text: string): number {
  const days = /^(\d{1,5})d$/.exec(text)?.[1];
  const ms = days === undefined ? parseGoDuration(text) : Number(days) * DAY_MS;
  if (ms === undefined || ms <= 0) throw new InvalidArgumentError("Write an age such as 12h or 30d.");
  return ms;
}

function addStoreOptions(command: Command): Command {
  return command
    .optionsGroup("History:")
    .addOption(storeOption())
    .addOption(outputOption("text", "json", "yaml"));
}

function addStoreAccess(command: Command): Command {
  return addStoreOptions(command)
    .optionsGroup("For a store in a cluster:")
    .option("--context <name>", "the kubeconfig context")
    .option("--kubeconfig <file>", "the kubeconfig, in place of KUBECONFIG or ~/.kube/config")
    .option("--as <user>", "a user to impersonate")
    .option("--as-group <group>", "a group to impersonate (repeatable)", repeated);
}

export function addHistory(program: Command, run: Run): Command {
  const history = program
    .command("history")
    .description("keep versions of a scope, and say what to roll back to")
    .addHelpText("after", examples("meshdx history list", "meshdx history rollback -n shop | kubectl apply -f -"));
  const browse = () => import("../commands/history/browse.js");

  const list = history
    .command("list")
    .description("list the versions of every scope, newest first")
    .option("-n, --namespace <name>", "only those that cover this namespace");
  addStoreAccess(list)
    .addHelpText("after", examples("meshdx history list", "meshdx history list --store configmap:shop -o json"))
    .action((flags: ListFlags) => run(async (host) => (await browse()).list(flags, host)));

  addStoreAccess(history.command("show").description("show one version").argument("<version>", VERSION))
    .addHelpText("after", examples("meshdx history show latest", "meshdx history show ab12 -o yaml"))
    .action((version: string, flags: StoreFlags) => run(async (host) => (await browse()).show(version, flags, host)));

  const rollback = history
    .command("rollback")
    .summary("print what takes a scope back to its best earlier version")
    .description(
      "Pick the best earlier version, as its backends stand now, and print the manifests and commands that restore it. It changes nothing.",
    )
    .argument("[version]", `the version to go to in place of the best: ${VERSION}`);
  addStoreOptions(withoutSave(addWatchOptions(rollback)))
    .addHelpText(
      "after",
      `${examples(
        "meshdx history rollback -n shop",
        "meshdx history rollback -n shop | kubectl apply -f -",
        "meshdx history rollback ab12 -n shop --store configmap:shop",
      )}\n\n${ROLLBACK_EXITS}`,
    )
    .action((version: string | undefined, flags: RollbackFlags) =>
      run(async (host) => (await import("../commands/history/rollback.js")).rollback(version, flags, host)),
    );

  const prune = history
    .command("prune")
    .summary("remove old versions")
    .description("Remove the versions that neither limit keeps. The newest good version of each scope always stays.")
    .addOption(new Option("--keep <count>", "keep this many of each scope").argParser(wholeNumber))
    .addOption(new Option("--older-than <age>", "remove only what is older, as in 12h or 30d").argParser(age))
    .option("--dry-run", "only say what would be removed");
  addStoreAccess(prune)
    .addHelpText("after", examples("meshdx history prune --keep 20", "meshdx history prune --older-than 30d --dry-run"))
    .action((flags: PruneFlags) => run(async (host) => (await browse()).prune(flags, host)));

  return history;
}
