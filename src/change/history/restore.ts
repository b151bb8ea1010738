import { isDeepStrictEqual } from "node:util";
import type { Labels } from "../../evidence/kube-objects.js";
import { nullsIn } from "../../evidence/written.js";
import { isRecord, unique } from "../../support/collections.js";
import { listOf } from "../../support/text.js";
import { isOwned, type LiveObject, type SourceObject } from "../sources.js";

// How one object is taken back to what a version holds.

type Fields = Record<string, unknown>;

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace: string; labels: Labels; annotations: Labels };
  spec: Fields;
}

/** Empty for an object that is as it was. */
export interface Restoration {
  manifest?: Fields;
  /** A JSON merge patch, and why an apply will not do. */
  patch?: { body: Fields; why: string };
  byHand?: string;
}

/** A store checks this shape when it reads an entry. */
export const manifestOf = ({ manifest }: SourceObject): Manifest => manifest as unknown as Manifest;

export const revertSource = (manager: string): string =>
  `${manager} manages it and would undo an edit, so revert its source`;

/** `wanted`, with a null for each key that only `live` has. An apply removes only what an apply wrote, or is told to. */
function withNulls(wanted: Fields, live: Fields): Fields {
  const entries = Object.entries(wanted).map(([key, value]) => {
    const other = live[key];
    return [key, isRecord(value) && isRecord(other) ? withNulls(value, other) : value];
  });
  const extra = Object.keys(live).filter((key) => !Object.hasOwn(wanted, key));
  return Object.fromEntries([...entries, ...extra.map((key) => [key, null])]);
}

function marksOf({ metadata: wanted }: Manifest, { metadata: live }: Manifest): Fields {
  const maps = (["labels", "annotations"] as const).map((key) => [key, withNulls(wanted[key], live[key])] as const);
  return Object.fromEntries(maps.filter(([, map]) => Object.keys(map).length > 0));
}

const portsOf = ({ kind, spec }: Manifest): Fields[] =>
  kind === "Service" && Array.isArray(spec.ports) ? spec.ports.filter(isRecord) : [];

function applicable(wanted: Manifest, live: Manifest): Fields {
  const { apiVersion, kind, metadata } = wanted;
  const spec = withNulls(wanted.spec, live.spec);
  // An apply merges a Service's ports by number, where it replaces every other list.
  if (portsOf(wanted).length > 0 && !isDeepStrictEqual(portsOf(wanted), portsOf(live)))
    spec.ports = portsOf(wanted).map((each) =>
      withNulls(each, portsOf(live).find(({ port }) => port === each.port) ?? {}),
    );
  const { name, namespace } = metadata;
  // kubectl rewrites a manifest's annotations as strings, and a null among them is lost.
  const marks = marksOf(wanted, { ...live, metadata: { ...live.metadata, annotations: {} } });
  return { apiVersion, kind, metadata: { name, namespace, ...marks }, spec };
}

function whyNotApply(wanted: Manifest, manifest: Fields, { source, written }: LiveObject): string | undefined {
  const { annotations, meshAnnotations, nulls, ports } = written.lastApplied;
  if (annotations.length > 0) return `an apply would strip its annotations ${listOf(annotations)}`;
  // kubectl sends a null only where the last applied manifest had none, and drops only the annotations that it had.
  const stuck = [
    ...nullsIn(manifest).filter((field) => nulls.includes(field)),
    ...Object.keys(manifestOf(source).metadata.annotations).filter(
      (key) => !Object.hasOwn(wanted.metadata.annotations, key) && !meshAnnotations.includes(key),
    ),
  ];
  if (stuck.length > 0) return `an apply would leave ${listOf(stuck)} in place`;
  const [before, now] = [portsOf(wanted), portsOf(manifestOf(source))];
  if (isDeepStrictEqual(before, now)) return undefined;
  const numbersOf = (list: Fields[]): unknown[] => list.map(({ port }) => port);
  if ([before, now].some((list) => unique(numbersOf(list)).length < list.length))
    return "an apply confuses ports that share a number";
  const added = numbersOf(now).filter((port) => !numbersOf(before).includes(port) && !ports.includes(port));
  return added.length > 0 ? `an apply would leave port ${listOf(added.map(String))} in place` : undefined;
}

const secretsOf = ({ withheld }: SourceObject): string =>
  `the history does not keep ${listOf(withheld)}, which may be secret, so restore it from its source`;

function recreation(target: SourceObject): Restoration {
  const { ref, withheld, foreignAnnotations = [] } = target;
  if (ref.managedBy) return { byHand: `it is gone; ${revertSource(ref.managedBy)}` };
  if (withheld.length > 0) return { byHand: `it is gone, and ${secretsOf(target)}` };
  const manifest = applicable(manifestOf(target), manifestOf(target));
  if (foreignAnnotations.length === 0) return { manifest };
  const lost = `the history does not keep its annotations ${listOf(foreignAnnotations)}`;
  // Without its annotations, a load balancer that was internal would be made public.
  return manifestOf(target).spec.type === "LoadBalancer"
    ? { byHand: `it is gone, and ${lost}, so restore it from its source` }
    : { manifest, byHand: `${lost}, so add them again` };
}

export function restorationOf(target: SourceObject, live: LiveObject | undefined): Restoration {
  if (!live) return recreation(target);
  if (live.written.metadata.deletionTimestamp) return { byHand: "it is being deleted, so ask again once it is gone" };
  const [wanted, now] = [manifestOf(target), manifestOf(live.source)];
  const isWithheld = target.withheld.length > 0;
  const isSameSpec = isWithheld
    ? target.revision !== undefined && target.revision === live.source.revision
    : live.source.withheld.length === 0 && isDeepStrictEqual(wanted.spec, now.spec);
  if (isSameSpec && isDeepStrictEqual(wanted.metadata, now.metadata)) return {};
  const manager = live.source.ref.managedBy ?? target.ref.managedBy;
  if (manager) return { byHand: `it has changed; ${revertSource(manager)}` };
  if (isOwned(live.written)) return { byHand: "it has changed, and a controller now owns it" };
  const metadata = marksOf(wanted, now);
  if (isWithheld)
    return isSameSpec
      ? { patch: { body: { metadata }, why: "only its labels or annotations have changed" } }
      : { byHand: `it has been written since, and ${secretsOf(target)}` };
  const hasAddress = ({ kind, spec }: Manifest): boolean => kind === "Service" && spec.type !== "ExternalName";
  if (hasAddress(wanted) && hasAddress(now) && wanted.spec.clusterIP !== now.spec.clusterIP)
    return { byHand: "a Service cannot become or stop being headless in place, so delete it and ask again" };
  const manifest = applicable(wanted, now);
  const why = whyNotApply(wanted, manifest, live);
  return why ? { patch: { body: { metadata, spec: withNulls(wanted.spec, now.spec) }, why } } : { manifest };
}
