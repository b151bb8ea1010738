import { optional } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { isReady } from "../../kube/pods.js";
import type { Branch } from "../branches.js";
import { type End, podsMeantBy } from "../ends.js";
import type { Hop } from "../hops.js";
import { journeyOf } from "../journey.js";
import { proxyStatus } from "../proxy.js";
import type { Scene } from "./scene.js";
import { countsOf, heldDump } from "./signs.js";

// Which steps of a call a rejection bears on. A fault elsewhere on the same call is not its symptom.

/** Istio's agent calls a proxy ready once it has accepted one update of listeners and one of clusters. */
export function keepsUnready({ signs, rejection: { type } }: Scene): boolean {
  const isNeeded = type === "lds" || type === "cds";
  return isNeeded && !isReady(signs.pod) && !proxyStatus(signs.pod)?.ready && (!heldDump(signs) || countsOf(type, signs).accepted === 0);
}

function isRefused(name: string | undefined, { rejection, only }: Scene): boolean {
  // After a bad route table Envoy may skip any of the others.
  return only.length === 0 || rejection.type === "rds" || name === undefined || only.includes(name);
}

function isStale({ pods, trace }: Hop, scene: Scene): boolean {
  const { type } = scene.rejection;
  if (!pods.includes(scene.signs.pod)) return false;
  if (type === "lds") return isRefused(trace.listener?.name, scene) || trace.listener?.name === "virtualOutbound";
  if (type === "rds") return trace.table?.resource.type === "rds" || trace.ending?.why === "table-missing";
  const missing = { sds: "secret-missing", ecds: "filter-missing", cds: "no-listener", eds: "no-listener" }[type];
  return trace.ending?.why === missing;
}

function isBroken(branch: Branch, scene: Scene, evidence: Evidence): boolean {
  const { hop, leg } = branch;
  const { signs, rejection } = scene;
  if (keepsUnready(scene) && optional(() => podsMeantBy(branch, evidence))?.includes(signs.pod))
    return !leg || leg.ending?.why === "no-endpoints";
  if (!hop?.pods.includes(signs.pod) || !leg?.ending) return false;
  if (leg.ending.why === "no-endpoints") return rejection.type === "eds";
  return rejection.type === "cds" ? isRefused(leg.name, scene) : isStale(hop, scene);
}

export interface Harm {
  hops: Hop[];
  branches: Branch[];
}

export function harmOf({ call }: End, scene: Scene, evidence: Evidence): Harm {
  const { hops = [], branches = [] } = call ? journeyOf(call, evidence) : {};
  return {
    hops: hops.flatMap((hop) => (hop.ok && isStale(hop.value, scene) ? [hop.value] : [])),
    branches: branches.flatMap((branch) => (branch.ok && isBroken(branch.value, scene, evidence) ? [branch.value] : [])),
  };
}
