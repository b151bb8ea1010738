import { type Command, Option } from "commander";
import { adminAddress, repeated } from "./options.js";
import { addXdsSourceOptions } from "./xds-source.js";

const OF_A_MESH = ["from", "filename", "namespace", "context", "kubeconfig", "as", "asGroup", "mesh", "meshNamespace"];

/** Adds the flags that point `diagnose` at one Envoy. The result says whether any of them was given. */
export function addPlainEnvoyOptions(command: Command): (flags: object) => boolean {
  const others = command.options.length;
  command
    .optionsGroup("One Envoy, without Kubernetes:")
    .addOption(
      new Option("--admin <host:port>", "its admin port").argParser(adminAddress).conflicts([...OF_A_MESH, "dump"]),
    )
    .addOption(new Option("--dump <file>", "its saved config_dump, or its bootstrap").conflicts(OF_A_MESH))
    .option("--listener <name>", "the listener's name or port, where the URL's port is mapped to it")
    .option("--source-ip <ip>", "the caller's address, as Envoy sees it")
    .option(
      "--client-identity <name>",
      "a URI, DNS name or subject in the caller's certificate (repeatable)",
      repeated,
    );
  const own = addXdsSourceOptions(command).options.slice(others);
  return (flags) => own.some((option) => option.attributeName() in flags);
}
