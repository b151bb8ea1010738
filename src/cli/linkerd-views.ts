import type { Command } from "commander";
import type { ViewFlags } from "../commands/linkerd/inquiry.js";
import type { ViewName } from "../inspect/inquiry.js";
import { addLinkerdOptions, addressOption } from "./linkerd.js";
import { addExamples, durationOption, type Run, repeated } from "./options.js";

function addView(group: Command, name: ViewName, run: Run, targets: string): Command {
  return group
    .command(name)
    .argument("<target>", targets)
    .optionsGroup("The question:")
    .option("--from <workload>", "ask as this caller, such as deploy/client; -n is then its namespace")
    .action((target: string, flags: ViewFlags) =>
      run(async (host) => (await import("../commands/linkerd/view.js")).show(name, target, flags, host)),
    );
}

function addRequestOptions(command: Command): Command {
  return command
    .option("-X, --method <method>", "mark the route of a request with this method (default: GET)")
    .option("--path <path>", "and this path (default: /)");
}

function addStreamOptions(command: Command): Command {
  return command
    .optionsGroup("The stream:")
    .option("-w, --watch", "keep it open and print a timeline; --save keeps the last 8 MiB")
    .addOption(durationOption("end the watch after this long"))
    .option("--replica <pod>", "ask one destination pod, by its name or the end of it (default: all that are ready)")
    .addOption(addressOption("destination", "linkerd-dst.linkerd:8086"));
}

export function addEndpoints(group: Command, run: Run): void {
  const command = addView(group, "endpoints", run, "svc/NAME[:PORT] or HOST[:PORT]")
    .summary("the endpoints that each replica serves, beside the EndpointSlices")
    .description("Show what Get serves on each replica, beside the EndpointSlices, and why an address is left out.");
  addExamples(
    addLinkerdOptions(addStreamOptions(command)),
    "meshdx linkerd endpoints svc/web -n shop",
    "meshdx linkerd endpoints svc/web:80 --from deploy/client -n shop --watch",
    "meshdx linkerd endpoints web.shop.svc.cluster.local:80 --destination linkerd-dst.linkerd:8086",
  );
}

export function addProfile(group: Command, run: Run): void {
  const command = addView(group, "profile", run, "svc/NAME[:PORT], HOST[:PORT] or IP[:PORT]")
    .summary("the ServiceProfile that is served, and what the proxy discards of it")
    .description(
      "Show what GetProfile serves: routes, retries, timeouts and overrides, and what the proxy discards. With --from, also what that caller's proxies count on each route.",
    );
  addExamples(
    addLinkerdOptions(addStreamOptions(addRequestOptions(command))),
    "meshdx linkerd profile svc/web -n shop",
    "meshdx linkerd profile svc/web:80 --from deploy/client -n shop -X POST --path /books",
    "meshdx linkerd profile 10.42.0.7:8080 -o json",
  );
}

export function addPolicy(group: Command, run: Run): void {
  const targets = "outbound: svc/NAME[:PORT], HOST[:PORT] or IP[:PORT]; inbound: a workload, as deploy/NAME[:PORT]";
  const command = addView(group, "policy", run, targets)
    .summary("the inbound policy of a workload, or the outbound policy of a Service")
    .description(
      "Show the policy that is served, with the object behind each part. With --from, also whether each route allows that caller.",
    );
  addRequestOptions(command).option(
    "-H, --header <header>",
    "and this header, as 'name: value' (repeatable)",
    repeated,
  );
  addExamples(
    addLinkerdOptions(addStreamOptions(command).addOption(addressOption("policy", "linkerd-policy.linkerd:8090"))),
    "meshdx linkerd policy svc/web:80 -n shop",
    "meshdx linkerd policy deploy/web:8080 --from deploy/client -n shop --path /books",
    "meshdx linkerd policy pod/web-0:8080 -n shop --policy linkerd-policy.linkerd:8090 --watch",
  );
}
