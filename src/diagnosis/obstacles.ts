import { MissingEvidence, NotChecked, type Obstacle } from "../evidence/attempt.js";
import type { Gap } from "../evidence/observation.js";
import type { Unknown } from "./report.js";

const USUAL_HELP: Record<Gap["gap"], string> = {
  denied: "Ask for this right. docs/access.md has the role.",
  timeout: "Check that pod, or try again with a longer --timeout.",
  unreachable: "Check that pod, then try again.",
  undecodable: "Check that this is a supported version of the mesh.",
  "not-collected": "Run the diagnosis live.",
};

/** A view that the user cannot have, or that an older meshdx did not record, is left out by design and is no unknown. */
export function isNotChecked(obstacle: Obstacle): boolean {
  return (
    obstacle instanceof NotChecked || (obstacle instanceof MissingEvidence && obstacle.gap.gap === "not-collected")
  );
}

export function toUnknown(obstacle: Obstacle): Unknown {
  if (obstacle instanceof NotChecked) return { what: obstacle.what, why: obstacle.why, help: "" };
  if (!(obstacle instanceof MissingEvidence))
    return { what: obstacle.what, why: obstacle.message, help: obstacle.help };
  const { gap, detail, help } = obstacle.gap;
  return { what: obstacle.what, why: detail, help: help ?? USUAL_HELP[gap] };
}
