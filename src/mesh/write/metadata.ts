import type { Fault } from "../../evidence/manifest.js";
import type { Place } from "./place.js";
import { LABEL_PATTERN, matching, object, type Shape, SUBDOMAIN_PATTERN, TEXT, TEXT_MAP } from "./shape.js";

const UNREAD: Shape = { type: "any" };
const UNREAD_FIELDS = ["finalizers", "deletionTimestamp", "deletionGracePeriodSeconds"];
const OWNER: Shape = {
  ...object({ kind: TEXT, name: TEXT, controller: { type: "boolean" } }),
  others: "unread",
};

export const METADATA = object({
  name: TEXT,
  generateName: TEXT,
  namespace: matching(LABEL_PATTERN, 63),
  labels: TEXT_MAP,
  annotations: TEXT_MAP,
  ownerReferences: { type: "array", items: OWNER },
  ...Object.fromEntries(UNREAD_FIELDS.map((name) => [name, UNREAD])),
});

const SUBDOMAIN = new RegExp(SUBDOMAIN_PATTERN);
const LABEL_VALUE = /^(?=.{0,63}$)([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$/;

const isSubdomain = (text: string): boolean => text.length <= 253 && SUBDOMAIN.test(text);

function isQualifiedName(key: string): boolean {
  const [name = "", prefix, ...more] = key.split("/").reverse();
  return name !== "" && LABEL_VALUE.test(name) && more.length === 0 && (prefix === undefined || isSubdomain(prefix));
}

const KEY_PROBLEM =
  "is not a valid key: a name of up to 63 letters, digits, -, _ and ., after an optional DNS name and /";

export function checkLabelValues(labels: Place, layer?: Fault["layer"]): void {
  for (const label of labels.entries)
    if (!LABEL_VALUE.test(label.text ?? ""))
      label.mustBe("up to 63 letters, digits, -, _ and ., with a letter or digit at each end", undefined, layer);
}

/** The API server's own checks, which are the same for every kind. */
export function checkMetadata(metadata: Place): void {
  const name = metadata.at("name");
  if (!name.isFilled && !metadata.at("generateName").isFilled) name.fault("schema", "is required");
  if (name.text && !isSubdomain(name.text)) {
    const tidied = name.text.toLowerCase().replaceAll("_", "-").replace(/\.$/, "");
    const expected = "a DNS name of up to 253 lower-case letters, digits, hyphens and dots";
    name.mustBe(expected, isSubdomain(tidied) ? tidied : undefined, "schema");
  }
  for (const label of metadata.at("labels").entries)
    if (!isQualifiedName(String(label.key))) label.fault("schema", KEY_PROBLEM);
  for (const annotation of metadata.at("annotations").entries)
    if (!isQualifiedName(String(annotation.key).toLowerCase())) annotation.fault("schema", KEY_PROBLEM);
  checkLabelValues(metadata.at("labels"), "schema");
}
