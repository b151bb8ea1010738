import { type Command, Option } from "commander";
import type { TapFlags } from "../commands/linkerd/tap-question.js";
import { addLinkerdOptions } from "./linkerd.js";
import { addExamples, durationOption, type Run, repeated, wholeNumber } from "./options.js";

const TARGETS = `
Targets:
  deploy/NAME       what its pods receive and send (or sts/, ds/, job/, pod/, ns/)
  svc/NAME[:PORT]   what its pods receive; an authority or an IP will do too
  with --from       what that caller sends to the target, which also shows the
                    refusals of the server's proxy

The verdict is on the mesh: failures shown to be the application's exit 0.
Seeing no request exits 3. Credentials are replaced by digests everywhere.`;

export function addTap(group: Command, run: Run): void {
  const command = group
    .command("tap")
    .summary("show live requests, and sum up who failed them")
    .description("Show live requests, one a line, and sum up who failed them. Needs Linkerd's viz extension.")
    .argument("[target]", "a workload, a Service or a namespace")
    .optionsGroup("Filters:")
    .option("--from <workload>", "tap this caller, for its calls to the target; -n is then its namespace")
    .option("--to <target>", "only the target's calls to this Service, workload or host")
    .option("-X, --method <method>", "only this HTTP method")
    .option("--path <prefix>", "only paths that start with this")
    .option(
      "--status <status>",
      "print only 503, 5xx, a gRPC code's name, reset, timeout or failed (repeatable); the summary counts all",
      repeated,
    )
    .option("--probes", "also print the kubelet's passing probes")
    .option("--headers", "also print headers in text; json and yaml always have them")
    .optionsGroup("The stream:")
    .option("--limit <count>", "stop after printing this many requests", wholeNumber)
    .addOption(durationOption("stop after this long"))
    .option("--watch", "subscribe again when the stream breaks")
    .addOption(
      new Option("--max-rps <count>", "the most requests a second to sample").argParser(wholeNumber).default(100),
    );
  addExamples(
    addLinkerdOptions(command).addHelpText("after", TARGETS),
    "meshdx linkerd tap deploy/web -n shop",
    "meshdx linkerd tap svc/web --from deploy/client --status failed --duration 30s",
    "meshdx linkerd tap deploy/web --to svc/books -X POST --path /orders --limit 20 -o json",
  ).action((target: string | undefined, flags: TapFlags) =>
    run(async (host) => (await import("../commands/linkerd/tap.js")).tap(target, flags, host)),
  );
}
