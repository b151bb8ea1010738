import { isDeepStrictEqual } from "node:util";
import type { Plain } from "../../evidence/admission/requests.js";
import { isRecord } from "../../support/collections.js";

// What client-side `kubectl apply` sends: the file's fields, and a deletion for each that the last apply had and this lacks.

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
/** The server writes these. In a copy of a live object they describe that moment, and not what is wanted. */
const SERVER_SET = [
  "resourceVersion",
  "uid",
  "managedFields",
  "creationTimestamp",
  "generation",
  "selfLink",
  "deletionTimestamp",
  "deletionGracePeriodSeconds",
  // An apply needs a name.
  "generateName",
];

/** The lists of Services and workloads that a strategic patch merges, and the fields that can identify an item. */
const MERGE_KEYS = new Map([
  ...["containers", "initContainers", "env", "volumes", "imagePullSecrets", "resourceClaims", "schedulingGates"].map(
    (list): [string, string[]] => [list, ["name"]],
  ),
  ["ports", ["containerPort", "port"]],
  ["volumeMounts", ["mountPath"]],
  ["volumeDevices", ["devicePath"]],
  ["hostAliases", ["ip"]],
  ["topologySpreadConstraints", ["topologyKey"]],
  ["ownerReferences", ["uid"]],
]);
/** Unions: choosing one member clears the others, even those that the server defaulted. */
const UNIONS = ["strategy", "volumes"];

const recordOf = (value: unknown): Plain => (isRecord(value) ? value : {});
const without = (object: Plain, keys: readonly string[]): Plain =>
  Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));

/** The object as kubectl sends it, with the copy of itself whose size counts against the limit on annotations. */
export function asApplied(object: Plain, namespace: string): Plain {
  const metadata: Plain = { ...without(recordOf(object.metadata), SERVER_SET), namespace: namespace || undefined };
  const bare = without(object, ["status"]);
  const given = metadata.annotations ?? {};
  if (!isRecord(given)) return { ...bare, metadata };
  const annotations = without(given, [LAST_APPLIED]);
  const copy = JSON.stringify({ ...bare, metadata: { ...metadata, annotations } });
  return { ...bare, metadata: { ...metadata, annotations: { ...annotations, [LAST_APPLIED]: `${copy}\n` } } };
}

function lastApplied(live: Plain): Plain {
  try {
    return recordOf(JSON.parse(String(recordOf(recordOf(live.metadata).annotations)[LAST_APPLIED])));
  } catch {
    return {};
  }
}

function listPatch(list: string, last: unknown, wanted: unknown[], live: unknown[]): unknown[] {
  const key = MERGE_KEYS.get(list)?.find((each) => live.some((item) => each in recordOf(item)));
  if (!key || !wanted.every(isRecord)) return wanted;
  const before = Array.isArray(last) ? last.map(recordOf) : [];
  const twinIn = (items: unknown[], item: Plain): Plain | undefined => {
    const twins = items.map(recordOf).filter((other) => other[key] === item[key]);
    // One port number can stand twice, for TCP and for UDP.
    return twins.find(({ name }) => name === item.name) ?? twins[0];
  };
  const changed = wanted.flatMap((item) => {
    const twin = twinIn(live, item);
    const patch = twin ? objectPatch(list, twinIn(before, item) ?? {}, item, twin, true) : item;
    return twin && Object.keys(patch).length === 0 ? [] : [{ ...patch, [key]: item[key] }];
  });
  const dropped = before.filter((item) => !twinIn(wanted, item));
  return [...changed, ...dropped.map((item) => ({ [key]: item[key], $patch: "delete" }))];
}

function objectPatch(name: string, last: Plain, wanted: Plain, live: Plain, isStrategic: boolean): Plain {
  const removed = Object.keys(last).flatMap((key) => (Object.hasOwn(wanted, key) ? [] : [[key, null]]));
  const changed = Object.entries(wanted).flatMap(([key, value]) => {
    const current = live[key];
    if (isDeepStrictEqual(value, current)) return [];
    const part =
      isRecord(value) && isRecord(current)
        ? objectPatch(key, recordOf(last[key]), value, current, isStrategic)
        : isStrategic && Array.isArray(value) && Array.isArray(current)
          ? listPatch(key, last[key], value, current)
          : value;
    return part !== value && Object.keys(part as object).length === 0 ? [] : [[key, part]];
  });
  const entries = [...removed, ...changed];
  const kept = Object.keys(wanted).filter((key) => wanted[key] !== null);
  if (isStrategic && UNIONS.includes(name) && entries.length > 0 && kept.length > 0)
    entries.push(["$retainKeys", kept]);
  return Object.fromEntries(entries);
}

/** A JSON merge patch for a custom resource, and a strategic one for a built-in kind. */
export function applyPatch(wanted: Plain, live: Plain, isStrategic: boolean): Plain {
  const last = without(lastApplied(live), ["status"]);
  return objectPatch(
    "",
    { ...last, metadata: without(recordOf(last.metadata), SERVER_SET) },
    wanted,
    live,
    isStrategic,
  );
}
