import { optional } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { KubeObject } from "../../../evidence/kube-objects.js";
import { uniqueBy } from "../../../support/collections.js";
import { fullName, type ObjectRef, refOf } from "../../kube/refs.js";
import { namespaceOf } from "../declared.js";
import { changedAt, declaredFor } from "./declared.js";
import { changedOrigins, type Scene } from "./scene.js";
import type { Blame } from "./suspects.js";

export interface Stuck {
  /** Known to be served or declared, and not held. */
  certain: ObjectRef[];
  /** Changed since the rejection began, where what is served cannot be seen. */
  likely: ObjectRef[];
}

/** The later changes that the proxy has not taken because of the rejection. */
export function stuckBehind({ suspects, others }: Blame, scene: Scene, evidence: Evidence): Stuck {
  const { rejection, signs, unheld, only, isServed } = scene;
  const accused = [...suspects.map(({ ref }) => ref), ...others].map(fullName);
  const isOther = (ref: ObjectRef): boolean => !accused.includes(fullName(ref));
  const patches = unheld.map(({ filter }) => refOf(filter));
  const certain = uniqueBy([...patches, ...changedOrigins(scene)], fullName).filter(isOther);
  const [culprit] = suspects;
  const began = culprit?.object ? changedAt(culprit.object) : (rejection.since ?? Infinity);
  const isMarked = ({ kind }: KubeObject): boolean => kind === "VirtualService" || kind === "DestinationRule";
  // A list that cannot be read is no reason to lose the rejection itself.
  const likely = (optional(() => declaredFor(rejection.type, only, signs, evidence).objects) ?? [])
    .filter((object) => changedAt(object) >= began && !(isServed && isMarked(object)))
    .filter((object) => only.length > 0 || namespaceOf(object) === namespaceOf(signs.pod))
    .map((object) => refOf(object));
  return { certain, likely: likely.filter(isOther) };
}
