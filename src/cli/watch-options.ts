import { type Command, Option } from "commander";
import { addScopeOptions } from "./check.js";
import { adminAddress, repeated } from "./options.js";
import { addXdsSourceOptions } from "./xds-source.js";

const OF_A_MESH = ["namespace", "allNamespaces", "selector", "mesh", "meshNamespace"];

/** The flags that say what `gate`, `guard` and `history` look at. `watchOf` reads them. */
export function addWatchOptions(command: Command): Command {
  addScopeOptions(command)
    .optionsGroup("Envoys without Kubernetes:")
    .addOption(
      new Option("--admin <host:port>", "an Envoy's admin port (repeatable)")
        .argParser((text: string, earlier?: string[]) => repeated(adminAddress(text), earlier))
        .conflicts(OF_A_MESH),
    );
  return addXdsSourceOptions(command);
}

export function storeOption(): Option {
  return new Option(
    "--store <place>",
    "the history: a folder, or configmap:NAMESPACE (default: $MESHDX_STORE, or meshdx/history in your state folder)",
  );
}
