import type { KubeObject } from "../../evidence/kube-objects.js";
import { isRecord } from "../../support/collections.js";
import { fieldAt } from "../../support/field-path.js";
import { groupOf } from "../kube/refs.js";

/** A field in which a file's object and the live one part. Either value is absent where that side lacks the field. */
export interface Difference {
  field: string;
  written?: unknown;
  live?: unknown;
}

/** Lists whose order means nothing. In the others, such as a profile's routes, the first match wins. */
const UNORDERED = new Set(
  `authenticationRefs clusterIPs containers exportTo gateways hostnames hosts identities identityRefs matchExpressions
  namespaces networks parentRefs ports principals requiredAuthenticationRefs subsets values`.split(/\s+/),
);
/** Injection adds containers, and the API server a second address family. */
const GROWN = new Set(["containers", "clusterIPs"]);
/** What a CRD of some release fills in, by the field's name. */
const DEFAULTS: Record<string, readonly unknown[]> = {
  accessPolicy: ["deny"],
  proxyProtocol: ["unknown"],
  group: ["gateway.networking.k8s.io", "policy.linkerd.io"],
  kind: ["Gateway", "Service"],
  weight: [1],
  type: ["Exact", "PathPrefix"],
  statusCode: [302],
};
const MESH_ANNOTATION = /(^|\.)(linkerd|istio)\.io\//;

/** Go leaves these out when it writes a built-in kind, and reads an absent field as them. */
const isEmpty = (value: unknown): boolean =>
  !value || (typeof value === "object" && Object.values(value).every((each) => each === undefined));

function firstInList(written: unknown[], live: unknown[], field: string, key: string): Difference | undefined {
  const left = [...live];
  for (const [index, item] of written.entries()) {
    const at = fieldAt(field, index);
    const match = UNORDERED.has(key) ? left.findIndex((other) => !firstIn(item, other, at, "")) : -1;
    const difference = match < 0 ? firstIn(item, left[0], at, "") : undefined;
    if (difference) return difference;
    left.splice(Math.max(match, 0), 1);
  }
  return left.length > 0 && !GROWN.has(key) ? { field, written, live } : undefined;
}

function firstIn(written: unknown, live: unknown, field: string, key: string): Difference | undefined {
  if (written === null || written === undefined || written === live) return undefined;
  if (live === null || live === undefined) return isEmpty(written) && written !== 0 ? undefined : { field, written };
  if (Array.isArray(written) && Array.isArray(live)) return firstInList(written, live, field, key);
  if (!isRecord(written) || !isRecord(live)) return { field, written, live };
  for (const [name, value] of Object.entries(written)) {
    const difference = firstIn(value, Object.hasOwn(live, name) ? live[name] : undefined, fieldAt(field, name), name);
    if (difference) return difference;
  }
  return undefined;
}

/** What a write sets, with a workload's template under the names that a file has. An autoscaler owns `replicas`. */
function comparable(object: KubeObject): Record<string, unknown> {
  const { labels, annotations } = object.metadata;
  const { spec } = object as { spec?: Record<string, unknown> };
  if (object.kind === "Service")
    return { spec: { ...spec, clusterIP: spec?.clusterIP || undefined }, metadata: { annotations, labels } };
  if (!spec || !("templateLabels" in spec)) return { spec, metadata: { annotations, labels } };
  const template = { metadata: { annotations: spec.templateAnnotations, labels: spec.templateLabels } };
  return { spec: { selector: spec.selector, template }, metadata: { annotations, labels } };
}

/**
 * The first of a file's fields that the live object lacks, or holds with another value. Both must have been kept by one
 * redactor, so that equal secrets are equal digests.
 */
export function firstDifference(written: KubeObject, live: KubeObject): Difference | undefined {
  return firstIn(comparable(written), comparable(live), "", "");
}

function surplusIn(written: unknown, live: unknown, field: string): string[] {
  if (Array.isArray(written) && Array.isArray(live))
    return written.flatMap((item, index) =>
      firstIn(item, live[index], "", "") ? [] : surplusIn(item, live[index], fieldAt(field, index)),
    );
  if (!isRecord(written) || !isRecord(live)) return [];
  return Object.entries(live).flatMap(([name, value]) => {
    if (Object.hasOwn(written, name)) return surplusIn(written[name], value, fieldAt(field, name));
    const isDefault = isEmpty(value) || (Object.hasOwn(DEFAULTS, name) && DEFAULTS[name]?.includes(value));
    return isDefault ? [] : [fieldAt(field, name)];
  });
}

/**
 * The mesh settings that the live object has and the file does not. Whether a write would remove them depends on who set
 * them, so they are no difference.
 */
export function surplusOf(written: KubeObject, live: KubeObject): string[] {
  const [ours, theirs] = [comparable(written), comparable(live)];
  const isBuiltIn = !groupOf(written).includes(".");
  return surplusIn(ours, theirs, "").filter((field) => {
    const [, annotation] = /metadata\.annotations\["(.*)"\]$/.exec(field) ?? [];
    if (annotation !== undefined) return written.kind !== "Pod" && MESH_ANNOTATION.test(annotation);
    return !isBuiltIn && field.startsWith("spec");
  });
}
