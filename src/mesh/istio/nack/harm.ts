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
  return (
    isNeeded &&
    !isReady(signs.pod) &&
    !proxyStatus(signs.pod)?.ready &&
    (!heldDump(signs) || countsOf(type, signs).accepted === 0)
  );
}

/** Where it is not known which resources were refused, any may be. */
function isRefused(name: string | undefined, { rejection, only, offers, isServed }: Scene): boolean {
  const names = [...rejection.names, ...offers.map(({ resource }) => resource.name)];
  const isKnown = isServed || only.length > 0 || (rejection.type === "rds" && rejection.names.length > 0);
  return !isKnown || name === undefined || names.includes(name);
}

function isStale({ pods, trace }: Hop, scene: Scene): boolean {
  const { listener, table, legs, ending } = trace;
  if (!pods.includes(scene.signs.pod)) return false;
  switch (scene.rejection.type) {
    case "lds":
      // The catch-all takes the calls that a refused listener would have.
      return isRefused(listener?.name, scene) || listener?.name === "virtualOutbound";
    case "rds":
      return table
        ? table.resource.type === "rds" && isRefused(table.resource.name, scene)
        : ending?.why === "table-missing";
    case "cds":
    case "eds":
      return ending?.why === "no-listener" || legs.some(({ name }) => isRefused(name, scene));
    case "sds":
      return ending?.why === "secret-missing";
    case "ecds":
      return ending?.why === "filter-missing";
  }
}

function isBroken(branch: Branch, scene: Scene, evidence: Evidence): boolean {
  const { hop, leg } = branch;
  const { signs, rejection } = scene;
  if (keepsUnready(scene) && optional(() => podsMeantBy(branch, evidence))?.includes(signs.pod))
    return !leg || leg.ending?.why === "no-endpoints";
  if (!hop?.pods.includes(signs.pod) || !leg) return false;
  if (!leg.ending) return (rejection.type === "eds" || rejection.type === "cds") && isRefused(leg.name, scene);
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
    branches: branches.flatMap((branch) =>
      branch.ok && isBroken(branch.value, scene, evidence) ? [branch.value] : [],
    ),
  };
}
