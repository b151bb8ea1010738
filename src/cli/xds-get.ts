import type { Command } from "commander";
import type { GetFlags } from "../commands/xds/get-question.js";
import { addClusterOptions, addExamples, addReportOptions, durationOption, type Run } from "./options.js";
import { addXdsSourceOptions } from "./xds-source.js";

export function addGet(group: Command, run: Run): void {
  const command = group
    .command("get")
    .summary("subscribe to an xDS server as a proxy, and check what it serves")
    .description(
      "Subscribe as a proxy, print what is served, and say whether it will work. Every response is ACKed; what Envoy would reject is reported here.",
    )
    .argument("[type]", "lds, rds, cds, eds, sds or ecds (default: the tree from listeners to endpoints)")
    .argument("[names...]", "the resources to ask for (default: all that are in use)")
    .optionsGroup("The question:")
    .option("--as-proxy <workload>", "ask istiod as this workload's proxy, such as deploy/client")
    .option("--replica <pod>", "the istiod pod to ask, by its name or the end of it (default: the first)")
    .option("--secrets", "take secrets into the tree, redacted")
    .option("-w, --watch", "stay subscribed and print a timeline; one JSON object a line under -o json")
    .addOption(durationOption("end the watch after this long"))
    .action((type: string | undefined, names: string[], flags: GetFlags) =>
      run(async (host) => (await import("../commands/xds/get.js")).get(type, names, flags, host)),
    );
  addExamples(
    addClusterOptions(addReportOptions(addXdsSourceOptions(command))),
    "meshdx xds get --xds localhost:18000 --node-id edge",
    "meshdx xds get rds --as-proxy deploy/client -n shop",
    "meshdx xds get eds web --bootstrap envoy.yaml --watch",
    "meshdx xds get cds --xds cp.example:443 --node-id edge --protocol delta --ca ca.pem -o yaml",
  );
}
