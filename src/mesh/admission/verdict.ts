import { NotChecked, type Obstacle } from "../../evidence/attempt.js";
import type { Change, Manifest } from "../../evidence/manifest.js";
import { fromFault, type Objection } from "./objections.js";

/** What would come of applying one object. */
export interface Verdict {
  manifest: Manifest;
  objections: Objection[];
  /** An object of that name is live. */
  exists?: boolean;
  obstacles: Obstacle[];
}

const OFFLINE = new NotChecked("dry-run", "no cluster was asked, so this is meshdx's own verdict and not a server's");

export function verdictsOf({ manifests }: Change): Verdict[] {
  return manifests
    .filter(({ isChecked }) => isChecked)
    .map((manifest) => ({ manifest, objections: manifest.faults.map(fromFault), obstacles: [OFFLINE] }));
}
