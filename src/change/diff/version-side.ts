import { XDS_TYPES } from "../../evidence/envoy/resources.js";
import { resourceName } from "../../evidence/kube-queries.js";
import type { ObjectRef } from "../../mesh/kube/refs.js";
import { typeIn } from "../content/compare.js";
import type { HolderContent } from "../content/content.js";
import { comparedForm } from "../content/envoy-form.js";
import { NAMESPACES_UNLISTED } from "../content/live.js";
import { ANY, isOfMesh, KINDS } from "../sources.js";
import type { Version } from "../version.js";
import { comparedObject, type Objects, objectKey, resourceOf } from "./objects.js";
import type { Side } from "./side.js";

/** A version keeps bodies as they were served, for a rollback. */
function withComparedBodies(holder: HolderContent): HolderContent {
  const resources = Object.entries(holder.resources).map(([key, resource]) => {
    const type = XDS_TYPES.find((each) => each === typeIn(key));
    return [key, { ...resource, body: type && resource.body && comparedForm(type, resource.body) }];
  });
  return { ...holder, resources: Object.fromEntries(resources) };
}

function objectsOf({ watch: { sweeps }, objects: all }: Version): Objects {
  const objects = all.filter(({ isUnread }) => !isUnread);
  const wasUnread = (ref: ObjectRef): boolean =>
    all.some(
      ({ isUnread, resource, ref: { namespace } }) =>
        isUnread && [ANY, resourceOf(ref)].includes(resource) && [ANY, ref.namespace].includes(namespace),
    );
  // Of every namespace, only those that a mesh has a part in are kept.
  const namespaces = new Set(objects.map(({ ref }) => ref.namespace));
  const wasSwept = (ref: ObjectRef): boolean =>
    KINDS.some((kind) => resourceName(kind) === resourceOf(ref)) &&
    sweeps.some(
      ({ selector, mesh, everywhere, namespace }) =>
        !selector &&
        isOfMesh(resourceOf(ref), mesh) &&
        (everywhere ? namespaces.has(ref.namespace) : namespace === ref.namespace),
    );
  return {
    byKey: new Map(objects.map(({ ref, manifest }) => [objectKey(ref), comparedObject(ref, manifest)])),
    covers: ({ ref, isOwned }, isInScope) => !isOwned && !wasUnread(ref) && (isInScope || wasSwept(ref)),
  };
}

export function versionSide(version: Version): Side {
  const { id, recordedAt, scope, watch, content } = version;
  const holders = Object.entries(content.holders).map(([name, holder]) => [name, withComparedBodies(holder)]);
  return {
    type: "version",
    name: id,
    at: recordedAt,
    content: { ...content, holders: Object.fromEntries(holders) },
    objects: watch.sweeps.length > 0 ? objectsOf(version) : undefined,
    wholeOf: content.unlisted?.[NAMESPACES_UNLISTED] ? undefined : `${scope} ${watch.sweeps[0]?.mesh ?? ""}`,
  };
}
