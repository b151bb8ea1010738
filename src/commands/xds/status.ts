import { mapTogether } from "../../evidence/attempt.js";
import { type StatusPart, statusView } from "../../inspect/xds/status.js";
import { envoyStatus } from "../../inspect/xds/status-envoy.js";
import { toJson, toYaml } from "../../render/data.js";
import { statusText } from "../../render/xds/status.js";
import { unique } from "../../support/collections.js";
import { CannotTellError, EXIT, type ExitCode, UsageError } from "../../support/errors.js";
import { capitalize } from "../../support/text.js";
import { type Cluster, type ClusterFlags, withCluster } from "../cluster.js";
import type { Host } from "../host.js";
import { proxyAt, proxyInFile } from "./proxy.js";
import { type XdsSourceFlags, xdsSource } from "./source.js";

export interface StatusFlags extends ClusterFlags, XdsSourceFlags {
  admin?: string[];
  dump?: string[];
  output: "text" | "json" | "yaml";
}

async function readEnvoys(flags: StatusFlags, cluster: Cluster, host: Host): Promise<StatusPart[]> {
  const source = await xdsSource(flags, host);
  const files = await Promise.all(unique(flags.dump ?? []).map((path) => proxyInFile(path, source, cluster.redactor)));
  const proxies = [...unique(flags.admin ?? []).map((address) => proxyAt(address, source)), ...files];
  const { result } = await cluster.record(
    "xds status",
    {},
    (evidence) => mapTogether(proxies, (proxy) => envoyStatus(proxy, evidence)),
    files.length > 0 ? Date.now() : undefined,
  );
  return result;
}

/** When no proxy could be looked at, a person gets one error, and a program gets the view beside it. */
async function printStatus(parts: readonly StatusPart[], { output }: StatusFlags, host: Host): Promise<ExitCode> {
  const view = statusView(parts);
  const obstacle = view.proxies.length === 0 && view.unknowns.length === 1 ? view.unknowns[0] : undefined;
  if (output !== "text") await host.out(output === "json" ? toJson(view) : toYaml(view));
  else if (!obstacle) await host.out(statusText(view, host.terminal));
  if (obstacle) throw new CannotTellError(`${capitalize(obstacle.why).replace(/\.$/, "")}.`, obstacle.help);
  return EXIT[view.verdict];
}

export async function xdsStatus(flags: StatusFlags, host: Host): Promise<ExitCode> {
  if (!flags.admin && !flags.dump)
    throw new UsageError("No Envoy was named.", "Add --admin HOST:PORT, or --dump FILE.");
  return withCluster(flags, host, async (cluster) => printStatus(await readEnvoys(flags, cluster, host), flags, host));
}
