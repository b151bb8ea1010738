import { groupVersions, type ServedKind, servedKinds } from "../../evidence/admission/discovery.js";
import type { Place } from "../../evidence/admission/requests.js";
import { mapTogether } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { groupIn, type Manifest } from "../../evidence/manifest.js";
import { nearest } from "../../support/nearest.js";
import { listOf } from "../../support/text.js";
import type { Objection } from "./objections.js";

const versionsOf = (group: string, evidence: Evidence): string[] =>
  group ? evidence.need(groupVersions(group)) : ["v1"];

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
  if (!/^[a-z0-9][a-z0-9.-]*$|^$/.test(group) || !versionsOf(group, evidence).includes(version)) return undefined;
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

/** A CRD is named by its plural and its group. */
export function bringsItsKind(manifest: Manifest, others: readonly Manifest[]): boolean {
  const plural = `${manifest.kind.toLowerCase().replace(/(?<![aeiou])y$/, "ie")}s`;
  return others.some(
    ({ kind, name }) => kind === "CustomResourceDefinition" && name === `${plural}.${groupIn(manifest)}`,
  );
}

/** Why a manifest has no place, and what is served instead. */
export function unserved(manifest: Manifest, evidence: Evidence): Objection {
  const { apiVersion, kind } = manifest;
  const group = groupIn(manifest);
  const all = /^[a-z0-9][a-z0-9.-]*$|^$/.test(group) ? kindsByVersion(group, evidence) : [];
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
