import { optional } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { Place } from "../../envoy/trace/types.js";
import type { ObjectRef } from "../../kube/refs.js";
import type { Hop } from "../hops.js";
import { revisionOf } from "../proxy.js";
import { footprintOf, writerOf } from "./footprint.js";
import { type Patch, patchesFor, valueRef } from "./patch.js";

export function patchesAt({ pod, call, dump }: Hop, evidence: Evidence): Patch[] {
  return patchesFor(pod, { ...call.install, revision: revisionOf(pod) }, dump, evidence).patches;
}

/** The field of the EnvoyFilter that wrote the value at a place in a hop's config. */
export function patchBehind(hop: Hop, place: Place, evidence: Evidence): ObjectRef | undefined {
  const patches = optional(() => patchesAt(hop, evidence)) ?? [];
  const writer = writerOf(
    patches.flatMap((patch) => footprintOf(patch, [place.resource])),
    place,
  );
  return writer && valueRef(writer.patch, writer.from);
}
