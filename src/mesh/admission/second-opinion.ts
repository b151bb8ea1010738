import type { DryRun, Ruling } from "../../evidence/admission/answers.js";
import { CRD_DEFAULTS } from "../../evidence/admission/discovery.js";
import type { Place } from "../../evidence/admission/requests.js";
import { canaryRun, review } from "../../evidence/admission/writes.js";
import { NotChecked } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { ALL_NAMESPACES, get } from "../../evidence/kube-queries.js";
import type { Manifest } from "../../evidence/manifest.js";
import { selectorKeys } from "../kube/selectors.js";
import { healthOf } from "./health.js";
import { preferredPlace } from "./kinds.js";
import { hostOf, needUnlessDenied, type Webhook } from "./webhooks.js";

// Two ways to hear from a mesh's validator, where the dry run of the object itself does not tell.

/**
 * Posts the object to the validator. Like the API server, it sends nothing to a pod whose certificate does not pass,
 * since anyone who can label a pod in that namespace could be listening.
 */
export function reviewOf(
  manifest: Manifest,
  place: Place,
  webhook: Webhook,
  evidence: Evidence,
): Ruling & { source: string } {
  const unheard = (why: string): NotChecked =>
    new NotChecked(`validator ${webhook.name}`, `${why}, so the verdict on what it judges is meshdx's own`);
  if (webhook.isAssumed)
    throw new NotChecked("validators", "they could not be found, so their verdict is meshdx's own");
  const [replica] = healthOf(webhook, evidence).sound;
  if (!webhook.validator || !webhook.service || !replica)
    throw unheard("no replica of it could be reached and verified");
  const definition = get(CRD_DEFAULTS, ALL_NAMESPACES, `${place.plural}.${place.group}`);
  // policy-validator takes an absent group or kind for another than the CRD's default.
  const defaults = needUnlessDenied(definition, unheard("you may not read the CRD, whose defaults it needs"), evidence);
  const { peer, leaf } = replica;
  const reviewer = {
    peer,
    serverName: hostOf(webhook.service),
    webhook: webhook.name,
    path: webhook.service.path,
    fingerprint: leaf.fingerprint256,
  };
  const ruling = evidence.need(review(manifest, place, defaults?.[place.version] ?? {}, reviewer));
  return { ...ruling, source: `AdmissionReview to ${peer.pod}` };
}

/** A dry run of an invalid object that the webhook's selectors take as they take this one. */
export function canaryOf(
  manifest: Manifest,
  { validator, objectSelector }: Webhook,
  evidence: Evidence,
): DryRun | undefined {
  if (!validator) return undefined;
  const { group, kind, annotations, spec } = validator.canary;
  const place = preferredPlace(group, kind, manifest.namespace, evidence);
  const keys = selectorKeys(objectSelector);
  const labels = Object.fromEntries(Object.entries(manifest.labels ?? {}).filter(([key]) => keys.includes(key)));
  const metadata = { name: "meshdx-canary", labels, annotations };
  return place && evidence.need(canaryRun(place, { apiVersion: `${group}/${place.version}`, kind, metadata, spec }));
}
