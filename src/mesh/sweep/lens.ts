import { attempt, MissingEvidence } from "../../evidence/attempt.js";
import type { Lens } from "../../evidence/evidence.js";
import type { KubeObject, Pod } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES, list, NAMESPACES } from "../../evidence/kube-queries.js";
import { observed } from "../../evidence/observation.js";
import { indexedBy } from "../../support/collections.js";
import { allNamed, named } from "../kube/refs.js";

export const inNamespace = indexedBy(({ metadata }: KubeObject) => [metadata.namespace]);

const BY_FIELD: Record<string, (objects: readonly KubeObject[], value: string) => KubeObject[]> = {
  "metadata.name": allNamed,
  "status.podIP": indexedBy((pod: KubeObject) => (pod as Pod).status.ips),
};

/**
 * Rules ask narrow questions, which suits one call and would flood the API server over thousands. This answers them from
 * one list of each kind: of the namespace or, with `isWide`, of the cluster.
 */
export function fewLists(isWide: boolean): Lens {
  return ({ objects }, evidence) => {
    if (!objects || objects.labelSelector !== undefined) return undefined;
    const { resource, namespace, name, fieldSelector } = objects;
    const [field = "", value = ""] = fieldSelector?.split("=") ?? [];
    const byField = BY_FIELD[field];
    const isNarrower = name === undefined ? !fieldSelector && namespace !== ALL_NAMESPACES : resource === NAMESPACES;
    if (!byField && !(isWide && isNarrower)) return undefined;
    const all = evidence.observe(list(resource, byField ? namespace : ALL_NAMESPACES));
    if (!all.ok) return all.gap === "denied" && !byField ? undefined : all;
    const items = all.value as KubeObject[];
    if (name !== undefined) return observed(named(items, name) ?? null);
    return observed(byField ? byField(items, value) : inNamespace(items, namespace));
  };
}

/** What a lens could not read is the gap of the answer that it was working out. */
export function passingGaps(lens: Lens): Lens {
  return (query, evidence) => {
    const answer = attempt(() => lens(query, evidence));
    if (answer.ok) return answer.value;
    if (answer.obstacle instanceof MissingEvidence) return answer.obstacle.gap;
    throw answer.obstacle;
  };
}
