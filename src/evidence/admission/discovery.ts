import { isRecord } from "../../support/collections.js";
import { builtIn } from "../kube-queries.js";
import type { RawObject } from "../kube-redaction.js";
import type { Query } from "../query.js";

export interface ServedKind {
  kind: string;
  plural: string;
  namespaced: boolean;
}

/** Any user may read these two. The versions of all the group's kinds together, the preferred first. */
export function groupVersions(group: string): Query<string[]> {
  return {
    key: `api-versions ${group}`,
    what: `api ${group}`,
    request: { probe: "kube", paths: [`/apis/${encodeURIComponent(group)}`] },
    keep: (answer) =>
      (answer as { versions: { version: string }[] } | null)?.versions.map(({ version }) => version) ?? [],
    decode: (kept) => kept as string[],
  };
}

export function servedKinds(group: string, version: string): Query<ServedKind[]> {
  const prefix = group ? `/apis/${encodeURIComponent(group)}` : "/api";
  return {
    key: `api-kinds ${group}/${version}`,
    what: `api ${group ? `${group}/` : ""}${version}`,
    request: { probe: "kube", paths: [`${prefix}/${encodeURIComponent(version)}`] },
    keep: (answer) =>
      ((answer as { resources: { name: string; kind: string; namespaced: boolean }[] } | null)?.resources ?? [])
        .filter(({ name }) => !name.includes("/"))
        .map(({ name, kind, namespaced }) => ({ kind, plural: name, namespaced })),
    decode: (kept) => kept as ServedKind[],
  };
}

/** The branches of a schema that lead to a default. */
export interface Defaults {
  default?: unknown;
  properties?: Record<string, Defaults>;
  items?: Defaults;
  additionalProperties?: Defaults;
}

function defaultsIn(schema: unknown): Defaults | undefined {
  if (!isRecord(schema)) return undefined;
  const properties = Object.entries(isRecord(schema.properties) ? schema.properties : {}).flatMap(([name, part]) => {
    const defaults = defaultsIn(part);
    return defaults ? [[name, defaults] as const] : [];
  });
  const found = {
    default: schema.default,
    properties: properties.length > 0 ? Object.fromEntries(properties) : undefined,
    items: defaultsIn(schema.items),
    additionalProperties: defaultsIn(schema.additionalProperties),
  };
  return Object.values(found).some((part) => part !== undefined) ? found : undefined;
}

type RawDefinition = RawObject & { spec?: { versions: { name: string; schema?: { openAPIV3Schema?: unknown } }[] } };

/** Of a CRD, only each version's defaults are kept. */
export const CRD_DEFAULTS = builtIn(
  "apiextensions.k8s.io",
  "customresourcedefinitions",
  ({ spec }: RawDefinition): Record<string, Defaults> =>
    Object.fromEntries(
      spec?.versions.map(({ name, schema }) => [name, defaultsIn(schema?.openAPIV3Schema) ?? {}]) ?? [],
    ),
);
