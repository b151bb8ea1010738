import { createHash } from "node:crypto";
import { absentOr, type Check, listOfEach, oneOf, shape, text } from "../../evidence/question-shape.js";
import { watchShape } from "../../evidence/watch.js";
import { isRecord } from "../../support/collections.js";
import type { Version } from "../version.js";

// A version as either store holds it.

const FORMAT = "meshdx-history";
const FORMAT_VERSION = 1;
export const MOST_ENTRY_BYTES = 64 * 2 ** 20;
export const OVER_LIMIT = `it is over the limit of ${MOST_ENTRY_BYTES / 2 ** 20} MiB`;
export const VERSION_ID = /^\d{8}-\d{6}-[\da-f]{4}$/;

const amount: Check = (value) => typeof value === "number" && value >= 0;
const flag = oneOf(true, false);
const mapOf =
  (check: Check): Check =>
  (value) =>
    isRecord(value) && Object.values(value).every(check);
const ref = shape({ kind: text, name: text, namespace: absentOr(text), managedBy: absentOr(text) });

const unread = absentOr(mapOf(shape({ why: text })));

const source = shape({
  ref,
  resource: text,
  manifest: isRecord,
  withheld: listOfEach(text),
  revision: absentOr(text),
  foreignAnnotations: absentOr(listOfEach(text)),
});
const manifest = shape({
  apiVersion: text,
  kind: text,
  metadata: shape({ name: text, namespace: text, labels: mapOf(text), annotations: mapOf(text) }),
  spec: isRecord,
});

const FIELDS: Record<keyof Version, Check> = {
  id: text,
  recordedAt: (value) => typeof value === "string" && !Number.isNaN(Date.parse(value)),
  by: oneOf("history", "gate", "guard"),
  note: absentOr(text),
  context: text,
  scope: text,
  watch: watchShape,
  verdict: oneOf("healthy", "unhealthy", "unknown"),
  isAccepted: flag,
  errors: listOfEach(shape({ rule: text, culprit: ref, message: text })),
  unknowns: listOfEach(text),
  backends: listOfEach(
    shape({
      name: text,
      entrance: text,
      share: amount,
      isRouted: flag,
      service: absentOr(shape({ namespace: text, name: text, subset: absentOr(mapOf(text)) })),
      health: absentOr(shape({ healthy: amount, wanted: amount })),
    }),
  ),
  objects: listOfEach((each) => isRecord(each) && source(each) && (each.isUnread === true || manifest(each.manifest))),
  content: shape({
    holders: mapOf(
      shape({
        versions: mapOf(text),
        resources: mapOf(shape({ hash: text, body: absentOr(isRecord), traffic: absentOr(listOfEach(text)) })),
        facts: mapOf(text),
        unread,
      }),
    ),
    unread,
    unlisted: unread,
  }),
};

const checksumOf = (entry: unknown): string =>
  `sha256:${createHash("sha256").update(JSON.stringify(entry)).digest("hex")}`;

export function serializeEntry(entry: Version): string {
  return `${JSON.stringify({ format: FORMAT, version: FORMAT_VERSION, checksum: checksumOf(entry), entry })}\n`;
}

/** The version that is stored as `id`, or why there is none. */
export function parseEntry(stored: string, id: string): Version | { why: string } {
  try {
    const file: unknown = JSON.parse(stored);
    if (!isRecord(file) || file.format !== FORMAT) return { why: "it is not an entry of a meshdx history" };
    const { version, checksum, entry } = file;
    if (typeof version === "number" && version > FORMAT_VERSION)
      return { why: `it has format ${version}, which takes a newer meshdx` };
    if (version !== FORMAT_VERSION || !isRecord(entry)) return { why: "its header is malformed" };
    if (checksum !== checksumOf(entry)) return { why: "its checksum does not match" };
    const [malformed] = Object.entries(FIELDS).find(([name, check]) => !check(entry[name])) ?? [];
    if (malformed) return { why: `its field "${malformed}" is malformed` };
    return entry.id === id ? (entry as unknown as Version) : { why: "it holds another version than its name says" };
  } catch {
    return { why: "it is cut short, or is not JSON" };
  }
}
