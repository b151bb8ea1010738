import { type Command, Option } from "commander";
import { hostAndPort, repeated } from "./options.js";

/** The flags that name an xDS server and the node to subscribe as. `xdsSource` reads them. */
export function addXdsSourceOptions(command: Command): Command {
  return command
    .optionsGroup("The xDS server:")
    .addOption(new Option("--xds <host:port>", "the server's address").argParser(hostAndPort))
    .option("--bootstrap <file>", "take the server, its TLS and the node from an Envoy bootstrap; flags override it")
    .option("--node-id <id>", "the node to subscribe as")
    .option("--node-cluster <name>", "its cluster")
    .option("--node-metadata <key=value>", "its metadata, as KEY=TEXT or a JSON object (repeatable)", repeated)
    .addOption(new Option("--protocol <name>", "the variant of xDS (default: sotw)").choices(["sotw", "delta", "rest"]))
    .option("--per-type", "use each type's own service in place of ADS")
    .option("--tls", "use TLS with the system's roots; the next four flags imply it")
    .option("--ca <file>", "the PEM roots of the server's certificate")
    .option("--server-name <name>", "the name in that certificate (default: the host)")
    .option("--cert <file>", "a PEM client certificate")
    .option("--key <file>", "its PEM key")
    .option("--token-file <file>", "a bearer token to send");
}
