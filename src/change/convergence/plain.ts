import { NotChecked, together } from "../../evidence/attempt.js";
import { envoyStats } from "../../evidence/envoy/admin.js";
import type { PlainEnvoy } from "../../evidence/envoy/proxy.js";
import { type Resource, type ResourceSet, XDS } from "../../evidence/envoy/resources.js";
import type { Evidence } from "../../evidence/evidence.js";
import { configOf } from "../../mesh/envoy/config.js";
import { driftOf } from "../../mesh/envoy/drift.js";
import { dumpOf, read, servedOf } from "../../mesh/envoy/sync.js";
import { proxyRef } from "../../rules/envoy/call-subjects.js";
import type { Aim } from "./aim.js";
import { drainOf, lagOf, shortfallsOf, warmingOf } from "./envoy-shortfalls.js";
import { type Progress, progress, progressOfEach } from "./lag.js";

const COMPARED = ["lds", "rds", "cds", "eds", "ecds"] as const;

const UNSERVED = new NotChecked(
  "served",
  "no --xds was given, so what the Envoys hold was not set against their server",
);

export interface Wanted {
  resources: readonly Resource[];
  absent: boolean;
}

function unlike({ resources, absent }: Wanted, set: ResourceSet): string[] {
  const label = ({ type, name }: Pick<Resource, "type" | "name">): string => `${XDS[type].noun} ${name}`;
  if (absent)
    return resources.flatMap((each) => (configOf(set).find(each.type, each.name) ? [`still has ${label(each)}`] : []));
  const asDump = { ...set, complete: [...COMPARED], warming: [], rejections: [], draining: [], versions: {} };
  return driftOf({ resources: [...resources], complete: [] }, asDump, COMPARED).map((each) =>
    each.held ? `has another ${label(each)} than the files` : `lacks ${label(each)} of the files`,
  );
}

function progressOf(envoy: PlainEnvoy, aim: Aim, wanted: Wanted | undefined, evidence: Evidence): Progress {
  const [dump, served, stats] = together(
    () => dumpOf(envoy, evidence),
    () => servedOf(envoy, evidence),
    () => read(envoyStats({ address: envoy.name }), evidence),
  );
  const holder = { stage: "proxy" as const, culprit: proxyRef(envoy), who: `the Envoy at ${envoy.name}` };
  const missing = wanted ? unlike(wanted, served ?? dump) : [];
  if (missing.length > 0) {
    const server = { stage: "replica" as const, who: `what ${envoy.xds} serves to ${envoy.name}` };
    return progress({ lags: [{ ...holder, ...(served && server), details: missing }] });
  }
  const shortfalls = [
    ...(stats.get("control_plane.connected_state") === 0 ? [{ text: "is not connected to its server" }] : []),
    ...(served ? shortfallsOf(served, dump, COMPARED) : []),
    ...warmingOf(dump),
  ];
  return progress(lagOf(holder, shortfalls, aim), drainOf(holder, stats, aim), {
    obstacles: envoy.xds ? [] : [UNSERVED],
  });
}

export function plainProgress(aim: Aim, wanted: Wanted | undefined, evidence: Evidence): Progress {
  return progressOfEach(aim.watch.envoys, (envoy) => progressOf(envoy, aim, wanted, evidence));
}
