import type { Watch } from "../../evidence/watch.js";
import { unique } from "../../support/collections.js";
import { UsageError } from "../../support/errors.js";
import { type ScopeFlags, sweepOf } from "../check.js";
import type { Cluster } from "../cluster.js";
import type { Host } from "../host.js";
import { proxyAt } from "../xds/proxy.js";
import { type XdsSourceFlags, xdsSource } from "../xds/source.js";

export interface WatchFlags extends ScopeFlags, XdsSourceFlags {
  admin?: string[];
}

export async function watchOf(flags: WatchFlags, cluster: Cluster, host: Host): Promise<Watch> {
  const source = await xdsSource(flags, host);
  if (flags.admin) return { sweeps: [], envoys: unique(flags.admin).map((address) => proxyAt(address, source)) };
  if (source) throw new UsageError("No Envoy was named.", "Add --admin HOST:PORT for each.");
  return { sweeps: [{ ...sweepOf(flags, cluster), skipsValidators: true }], envoys: [] };
}
