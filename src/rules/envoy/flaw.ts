import type { FieldPath } from "../../evidence/envoy/messages.js";
import { formatPath } from "../../evidence/envoy/messages.js";
import { type Resource, XDS } from "../../evidence/envoy/resources.js";
import { ENVOY_GROUP, resourceRef } from "../../mesh/envoy/config.js";
import type { ObjectRef } from "../../mesh/kube/refs.js";
import type { Draft, RejectionFacts, RuleInfo } from "../rule.js";
import type { Details, Place } from "./config-rule.js";

export interface Flaw extends Place {
  rule: RuleInfo;
  clashesWith?: Place;
  draft: Draft;
}

export function placeRef({ resource, path }: Place): ObjectRef {
  if (resource) return resourceRef({ type: resource.type, name: resource.name || "(unnamed)" }, path);
  return { kind: "Bootstrap", group: ENVOY_GROUP, name: "bootstrap", field: formatPath(path) || undefined };
}

export function flawOf(
  rule: RuleInfo,
  walked: Resource | undefined,
  path: FieldPath,
  { resource = walked, clashesWith }: Details,
  said: Pick<Draft, "effect" | "message" | "help" | "rejection">,
): Flaw {
  const place = { resource, path: [...path] };
  const stream = resource?.type === "ecds" ? "lds" : resource?.type;
  return { rule, ...place, clashesWith, draft: { ...said, culprit: placeRef(place), stream, evidence: [] } };
}

/** What Envoy gives up for a fault in this resource, and the words for it. */
export function lossOf(
  resource: Resource | undefined,
  whileDecoding = false,
): { loses: RejectionFacts["loses"]; words: string } {
  if (!resource || resource.isStatic) return { loses: "start", words: "Envoy does not start" };
  const { type } = resource;
  if (whileDecoding) return { loses: "response", words: `Envoy rejects the whole ${type.toUpperCase()} response` };
  // Only LDS and CDS go on to the next resource after a bad one.
  const others = type === "lds" || type === "cds" ? "" : ", and may skip others sent with it";
  return { loses: "resource", words: `Envoy rejects this ${XDS[type].noun}${others}` };
}
