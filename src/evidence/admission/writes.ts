import { isRecord } from "../../support/collections.js";
import { type Manifest, plainOf } from "../manifest.js";
import { peerName, type Query } from "../query.js";
import { type DryRun, keepDryRun, keepReview, type Ruling } from "./answers.js";
import type { Defaults } from "./discovery.js";
import type { DryRunAnswer, DryRunRequest, Place, Plain, WebhookAnswer, WebhookRequest } from "./requests.js";

const REVIEW_ID = "meshdx-dry-run";

const subjectOf = ({ kind, namespace, name }: Manifest): string => `${kind} ${namespace}/${name}`;

function dryRunQuery(key: string, what: string, request: DryRunRequest, kept: unknown): Query<DryRun> {
  return {
    key,
    what,
    request: { probe: "dry-run", ...request },
    keep: (answer) => keepDryRun(answer as DryRunAnswer, { plain: request.object, kept }),
    decode: (stored) => stored as DryRun,
  };
}

export function dryRun(
  manifest: Manifest,
  place: Place,
  fieldValidation: DryRunRequest["fieldValidation"],
): Query<DryRun> {
  const request = { place, name: manifest.name, object: plainOf(manifest), fieldValidation };
  const key = `dry-run ${manifest.index} ${fieldValidation}`;
  return dryRunQuery(key, `dry-run ${subjectOf(manifest)}`, request, manifest.object);
}

/** The dry run of an object of our own, which only a validator refuses. */
export function canaryRun(place: Place, object: Plain & { metadata: { name: string; labels: Plain } }): Query<DryRun> {
  const { name, labels } = object.metadata;
  const subject = `${place.plural}.${place.group} ${place.namespace}/${name}`;
  const key = `canary ${subject} ${JSON.stringify(labels)}`;
  return dryRunQuery(key, `dry-run ${subject}`, { place, name, object, fieldValidation: "Strict" }, object);
}

/** As the API server hands an object to a webhook: without its nulls, and with the CRD's defaults. */
function withDefaults(value: unknown, { properties = {}, items, additionalProperties }: Defaults = {}): unknown {
  if (Array.isArray(value)) return value.map((item) => withDefaults(item, items));
  if (!isRecord(value)) return value;
  const entries = [
    ...Object.entries(properties).map(([key, part]) => [key, part.default] as const),
    ...Object.entries(value),
  ];
  return Object.fromEntries(
    entries
      .filter(([, part]) => part !== undefined && part !== null)
      .map(([key, part]) => [
        key,
        withDefaults(part, Object.hasOwn(properties, key) ? properties[key] : additionalProperties),
      ]),
  );
}

export interface Reviewer extends Omit<WebhookRequest, "post"> {
  webhook: string;
  path: string;
  fingerprint: string;
}

/** One of the meshes' validators' own verdict. None of them reads the old object, so every review is of a creation. */
export function review(manifest: Manifest, place: Place, defaults: Defaults, reviewer: Reviewer): Query<Ruling> {
  const { peer, serverName, webhook, path, fingerprint } = reviewer;
  const { group, version, plural, namespace } = place;
  const plain = plainOf(manifest);
  const request = {
    uid: REVIEW_ID,
    kind: { group, version, kind: manifest.kind },
    resource: { group, version, resource: plural },
    name: manifest.name,
    namespace,
    operation: "CREATE",
    userInfo: { username: "meshdx" },
    object: withDefaults(plain, defaults),
    // istiod leaves a dry run out of galley_validation_failed, on which people alert.
    dryRun: true,
  };
  const body = { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request };
  return {
    key: `review ${manifest.index} ${peerName(peer)}`,
    what: `review ${subjectOf(manifest)}`,
    request: { probe: "webhook", peer, serverName, post: { path, body, fingerprint } },
    keep: (answer) => keepReview((answer as WebhookAnswer).body, REVIEW_ID, webhook, { plain, kept: manifest.object }),
    decode: (stored) => stored as Ruling,
  };
}
