import { isDeepStrictEqual } from "node:util";
import type { V1Service } from "@kubernetes/client-node";
import { isRecord } from "../support/collections.js";
import { fieldAt } from "../support/field-path.js";
import { normalize } from "./envoy/normalize.js";
import { REFERENCE_GRANTS } from "./gateway-api.js";
import type { EnvoyFilter } from "./istio/objects.js";
import { PATCHED } from "./istio/redaction.js";
import { ENVOY_FILTERS, TELEMETRIES } from "./istio/resources.js";
import type { KubeObject } from "./kube-objects.js";
import { list, type Resource, SERVICES } from "./kube-queries.js";
import { keepObject, type RawObject } from "./kube-redaction.js";
import type { Query } from "./query.js";
import type { Redactor } from "./redactor.js";

// Objects as their authors wrote them. Each kind's usual redaction decides what is secret, so there is one such list.

type Fields = Record<string, unknown>;
type Raw = RawObject & { spec?: Fields };

/** What `kubectl apply` remembers of its last run, which decides what its next one removes. */
export interface LastApplied {
  /** The keys of annotations whose values are not kept. */
  annotations: string[];
  /** The keys of the others. */
  meshAnnotations: string[];
  /** Fields that it set to null. */
  nulls: string[];
  /** Of a Service. */
  ports: unknown[];
}

export interface WrittenObject extends KubeObject {
  spec: Fields;
  /** The fields that hold a stand-in for what may be a secret. */
  withheld: string[];
  /** The keys of annotations whose values are not kept. */
  foreignAnnotations: string[];
  lastApplied: LastApplied;
}

const STAND_IN = "[redacted]";
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
/** Where the one form of an Envoy message has dropped what it could not read. */
export const DROPPED_MARK = /"@(unknown|invalid|refused|size|undecodable)":/;
const FREE_FORM_TELEMETRY = /"(customTags|tagOverrides|filter)":/;

const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : {});

/** `raw`, with a stand-in wherever `kept` lacks it or has something else. Those fields are added to `withheld`. */
function masked(raw: unknown, kept: unknown, field: string, withheld: string[]): unknown {
  if (Array.isArray(raw) && Array.isArray(kept))
    return raw.map((item, index) => masked(item, kept[index], fieldAt(field, index), withheld));
  if (isRecord(raw) && isRecord(kept))
    return Object.fromEntries(
      Object.entries(raw).map(([key, item]) => [key, masked(item, kept[key], fieldAt(field, key), withheld)]),
    );
  if (raw === kept) return raw;
  withheld.push(field);
  return STAND_IN;
}

/** A patch is kept in another spelling, and even its keys can be secret, so it is taken or withheld as a whole. */
function settlePatches(raw: EnvoyFilter["spec"], kept: EnvoyFilter["spec"], withheld: string[]): void {
  for (const [index, { applyTo = "", patch }] of (raw.configPatches ?? []).entries()) {
    const keptPatch = kept.configPatches?.[index]?.patch;
    const type = Object.hasOwn(PATCHED, applyTo) ? PATCHED[applyTo] : undefined;
    if (!type || !patch?.value || !keptPatch) continue;
    const plain = normalize(type, patch.value);
    if (isDeepStrictEqual(plain, keptPatch.value) && !DROPPED_MARK.test(JSON.stringify(plain))) {
      keptPatch.value = patch.value;
    } else {
      patch.value = keptPatch.value;
      withheld.push(`spec.configPatches[${index}].patch.value`);
    }
  }
}

/** Less what the API server allocates. A node port that someone chose has a field manager, and an allocated one has none. */
function serviceSpec({ metadata, spec = {} }: V1Service): Fields {
  const { clusterIP, clusterIPs: _ips, ipFamilies: _families, healthCheckNodePort: _check, ports, ...rest } = spec;
  const isChosen = (port: number, protocol = "TCP"): boolean =>
    (metadata?.managedFields ?? []).some(({ fieldsV1 }) => {
      const managed = fieldsOf(fieldsOf(fieldsOf(fieldsV1)["f:spec"])["f:ports"]);
      return "f:nodePort" in fieldsOf(managed[`k:${JSON.stringify({ port, protocol })}`]);
    });
  return {
    ...rest,
    clusterIP: clusterIP === "None" ? clusterIP : undefined,
    ports: ports?.map(({ nodePort, ...port }) => (isChosen(port.port, port.protocol) ? { ...port, nodePort } : port)),
  };
}

function specOf(resource: Resource<KubeObject>, raw: Raw, redactor: Redactor, withheld: string[]): Fields {
  if (resource === SERVICES) return serviceSpec(raw as V1Service);
  const spec = structuredClone(raw.spec ?? {});
  // No rule reads these specs, which is the only reason that they are usually dropped.
  if (resource === REFERENCE_GRANTS || (resource === TELEMETRIES && !FREE_FORM_TELEMETRY.test(JSON.stringify(spec))))
    return spec;
  const kept = fieldsOf(fieldsOf(resource.keep(structuredClone(raw), redactor)).spec);
  if (resource === ENVOY_FILTERS) settlePatches(spec, kept, withheld);
  return fieldsOf(masked(spec, kept, "spec", withheld));
}

/** The fields that are null, outside lists. */
export function nullsIn(value: unknown, field = ""): string[] {
  if (value === null) return [field];
  return Object.entries(fieldsOf(value)).flatMap(([key, item]) => nullsIn(item, fieldAt(field, key)));
}

function lastAppliedOf(text: string | undefined, foreignAnnotations: readonly string[]): LastApplied {
  let applied: Fields = {};
  try {
    applied = fieldsOf(JSON.parse(text ?? "{}"));
  } catch {
    // kubectl could not read it either, so it removes nothing on its account.
  }
  const annotations = fieldsOf(fieldsOf(applied.metadata).annotations);
  return {
    annotations: foreignAnnotations.filter((key) => Object.hasOwn(annotations, key)),
    meshAnnotations: Object.keys(annotations).filter((key) => !foreignAnnotations.includes(key)),
    nulls: nullsIn(applied),
    ports: [fieldsOf(applied.spec).ports ?? []].flat().map((port) => Number(fieldsOf(port).port)),
  };
}

function keepWritten(resource: Resource<KubeObject>, raw: Raw, redactor: Redactor): WrittenObject {
  const object = keepObject(raw);
  const annotations = raw.metadata?.annotations ?? {};
  const foreignAnnotations = Object.keys(annotations).filter(
    (key) => key !== LAST_APPLIED && !Object.hasOwn(object.metadata.annotations, key),
  );
  const withheld: string[] = [];
  const spec = specOf(resource, raw, redactor, withheld);
  const lastApplied = lastAppliedOf(annotations[LAST_APPLIED], foreignAnnotations);
  return { ...object, spec, withheld, foreignAnnotations, lastApplied };
}

export function writtenList(resource: Resource<KubeObject>, namespace: string): Query<WrittenObject[]> {
  const keep = (raw: RawObject, redactor: Redactor): WrittenObject => keepWritten(resource, raw, redactor);
  // Without `objects`, no lens answers it from the usual list.
  const { objects: _, ...query } = list({ ...resource, keep }, namespace);
  return { ...query, key: `written ${query.what}` };
}
