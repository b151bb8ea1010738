import { keepService } from "../../evidence/kube-redaction.js";
import { fullName, type ObjectRef } from "../../mesh/kube/refs.js";
import { isRecord } from "../../support/collections.js";
import { canonical, HIDDEN, hasHidden, type IsUnordered } from "../content/canonical.js";

export interface ComparedObject {
  ref: ObjectRef;
  /** What its author wrote: labels, mesh annotations and the spec. */
  fields: { metadata: object; spec: Record<string, unknown> };
  /** A controller writes it, so no version keeps it. */
  isOwned?: boolean;
}

export interface Objects {
  byKey: Map<string, ComparedObject>;
  /** Whether it would be here if it existed. With `isInScope`, it is known to have been in this side's scope. */
  covers(object: ComparedObject, isInScope: boolean): boolean;
}

export const objectKey = (ref: ObjectRef): string => `${fullName(ref)} ${ref.group ?? ""}`;

/** As the API's paths have it. */
export function resourceOf({ kind, group }: ObjectRef): string {
  const plural = `${kind
    .toLowerCase()
    .replace(/(?<![aeiou])y$/, "ie")
    .replace(/s$/, "se")}s`;
  return group ? `${plural}.${group}` : plural;
}

/** A version hides a whole value where a recording hides a part of it. */
const hiddenWhole = (_: string, value: unknown): unknown =>
  typeof value === "string" && hasHidden(value) ? HIDDEN : value;

/** The API server picks a Service's address. */
function withoutAddress({ clusterIP, clusterIPs: _, ...spec }: Record<string, unknown>): Record<string, unknown> {
  return { ...spec, clusterIP: clusterIP === "None" ? clusterIP : undefined };
}

export function comparedObject(ref: ObjectRef, { metadata, spec }: Record<string, unknown>): ComparedObject {
  const { labels = {}, annotations = {} } = isRecord(metadata) ? metadata : {};
  const { kind, group, namespace, name } = ref;
  const written = isRecord(spec) ? spec : {};
  const fields = canonical({
    metadata: { labels, annotations },
    spec: kind === "Service" ? withoutAddress(written) : written,
  });
  return { ref: { kind, group, namespace, name }, fields: JSON.parse(JSON.stringify(fields, hiddenWhole)) };
}

/** A recording keeps a part of these, or respells them, where a version keeps them as they were written. */
export const isReshaped = ({ kind }: ObjectRef): boolean =>
  /^(EnvoyFilter|Telemetry|WasmPlugin|ReferenceGrant)$/.test(kind);

/** Of a Service, the fields that both a version and a recording keep. */
export function inCommonForm(object: ComparedObject): ComparedObject {
  if (object.ref.kind !== "Service") return object;
  const { spec } = keepService({ spec: object.fields.spec });
  const ports = spec.ports?.map((port) => ({ ...port, nodePort: undefined }));
  return { ...object, fields: { ...object.fields, spec: canonical({ ...spec, ports }) } };
}

const SETS =
  /^(hosts|hostnames|gateways|exportTo|subsets|ports|route|backendRefs|parentRefs|targetRefs|dstOverrides|identities|identityRefs|networks|except|serviceAccounts|requiredAuthenticationRefs|matchExpressions|values|notValues|from|to|when|match|matches|addresses|audiences)$/;
const isUnordered: IsUnordered = (key, parent) => SETS.test(key) || parent === "source" || parent === "operation";

/** Equal for two objects that differ only in the order of lists that are sets. */
export const contentOfObject = ({ fields }: ComparedObject): string => JSON.stringify(canonical(fields, isUnordered));
