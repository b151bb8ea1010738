import { formatPath } from "../../evidence/envoy/messages.js";
import { XDS } from "../../evidence/envoy/resources.js";
import type { EndpointDifference } from "../../mesh/istio/sync/endpoint-drift.js";
import type { PathDifference } from "../../mesh/istio/sync/path-drift.js";
import { listOf } from "../../support/text.js";
import type { Draft } from "../rule.js";

const PARTS = { lds: "the filter chain in listener", rds: "the route in table", cds: "cluster" };

/** `first` and `second` name the two sides. */
export function differenceText({ type, name, how }: PathDifference, first: string, second: string): string {
  if (typeof how === "string")
    return `only ${how === "first-lacks" ? second : first} has ${XDS[type].noun} ${name} on this call's way`;
  const fields = how.map(formatPath).filter(Boolean);
  return `${PARTS[type]} ${name} differs between ${first} and ${second}${fields.length > 0 ? `, at ${listOf(fields, 3)}` : ""}`;
}

/** What wrong endpoints do to calls, as the end of a sentence and as parts of a finding. */
export function endpointEffect(
  found: readonly EndpointDifference[],
): Pick<Draft, "effect" | "seenAs"> & { outcome: string } {
  const seenAs = ["503", "504", "Unavailable", "UF", "URX", "UH", "reset", "timeout"];
  if (found.some(({ isExtra }) => isExtra))
    return { effect: "fails", seenAs, outcome: "calls go to an address that should get none" };
  return found.some(({ hasOthers }) => hasOthers)
    ? { effect: "inert", outcome: "a ready pod gets no calls" }
    : { effect: "fails", seenAs, outcome: "calls have nowhere to go" };
}
