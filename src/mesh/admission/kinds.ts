import { groupVersions, type ServedKind, servedKinds } from "../../evidence/admission/discovery.js";
import type { Place } from "../../evidence/admission/requests.js";
import { mapTogether } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { groupIn, type Manifest } from "../../evidence/manifest.js";
import { nearest } from "../../support/nearest.js";
import { listOf } from "../../support/text.js";
import type { Objection } from "./objections.js";

function versionsOf(group: string, evidence: Evidence): string[] {
  if (group === "") return ["v1"];
  // A group such as ".." would lead to another path.
  return /^[a-z0-9]/.test(group) ? evidence.need(groupVersions(group)) : [];
}

function kindsByVersion(group: string, evidence: Evidence): { version: string; kinds: ServedKind[] }[] {
  return mapTogether(versionsOf(group, evidence), (version) => ({
    version,
    kinds: evidence.need(servedKinds(group, version)),
  }));
}

/** Undefined if the cluster does not serve its kind in its version. */
export function placeOf(manifest: Manifest, evidence: Evidence): Place | undefined {
  const group = groupIn(manifest);
  const version = manifest.apiVersion.slice(group ? group.length + 1 : 0);
  if (!versionsOf(group, evidence).includes(version)) return undefined;
  const served = evidence.need(servedKinds(group, version)).find(({ kind }) => kind === manifest.kind);
  return served && { group, version, plural: served.plural, namespace: served.namespaced ? manifest.namespace : "" };
}

/** In the most preferred version that has the kind. */
export function preferredPlace(group: string, kind: string, namespace: string, evidence: Evidence): Place | undefined {
  for (const version of versionsOf(group, evidence)) {
    const served = evidence.need(servedKinds(group, version)).find((each) => each.kind === kind);
    if (served) return { group, version, plural: served.plural, namespace };
  }
  return undefined;
}

/** Why a manifest has no place, and what is served instead. */
export function unserved(manifest: Manifest, evidence: Evidence): Objection {
  const { apiVersion, kind } = manifest;
  const group = groupIn(manifest);
  const all = kindsByVersion(group, evidence);
  const versions = all.flatMap(({ version, kinds }) =>
    kinds.some((each) => each.kind === kind) ? [group ? `${group}/${version}` : version] : [],
  );
  const objection = (field: string, text: string, correction?: string): Objection => ({
    layer: "version",
    field,
    said: { source: "API discovery", text },
    correction,
  });
  if (versions.length > 0)
    return objection(
      "apiVersion",
      `apiVersion ${apiVersion} is not served for ${kind}, only ${listOf(versions, 6)}`,
      versions[0],
    );
  const closest = nearest(
    kind,
    all.flatMap(({ kinds }) => kinds.map((each) => each.kind)),
  );
  if (closest) return objection("kind", `${apiVersion} has no kind ${kind}`, closest);
  // The local check knows the groups that a kind belongs to, where the slip is in the group's name.
  const local = manifest.faults.find(({ layer }) => layer === "version");
  const absent = objection(
    local?.field ?? "apiVersion",
    `no CRD for ${kind} is installed in ${group || "the core group"}`,
  );
  return { ...absent, local };
}
