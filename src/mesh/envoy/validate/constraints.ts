import { enumType, type Field, hasPresence, type MessageType } from "../../../evidence/envoy/api.js";
import { type FieldPath, type JsonObject, marksOf } from "../../../evidence/envoy/messages.js";
import { plural } from "../../../support/text.js";
import { valueCheckOf } from "./value-rules.js";

export interface Violation {
  /** From the message. Empty where one of several fields is needed. */
  path: FieldPath;
  /** Completes "it must". */
  must: string;
  /** The fields of which one has to be added. */
  lacks?: string[];
}

type Check = (message: JsonObject, found: Violation[]) => void;

interface Collection {
  min_items?: string;
  max_items?: string;
  min_pairs?: string;
  unique?: boolean;
  items?: JsonObject;
  keys?: JsonObject;
  values?: JsonObject;
}

const wasDropped = (message: JsonObject, name: string): boolean => marksOf(message)["@invalid"]?.[name] !== undefined;

function collectionCheck({ name, type, key = "string" }: Field, rules: Collection): Check {
  const [least, most] = [Number(rules.min_items ?? rules.min_pairs ?? 0), Number(rules.max_items ?? Infinity)];
  const [checkItem, checkKey] = [valueCheckOf(rules.items ?? rules.values, type), valueCheckOf(rules.keys, key)];
  return (message, found) => {
    const value = message[name];
    if (value === undefined) {
      if (least > 0 && !wasDropped(message, name))
        found.push({ path: [name], must: `have at least ${plural(least, "item")}`, lacks: [name] });
      return;
    }
    const entries = Array.isArray(value) ? [...value.entries()] : Object.entries(value as JsonObject);
    if (entries.length < least) found.push({ path: [name], must: `have at least ${plural(least, "item")}` });
    if (entries.length > most) found.push({ path: [name], must: `have at most ${plural(most, "item")}` });
    if (rules.unique && new Set(entries.map(([, item]) => item)).size < entries.length)
      found.push({ path: [name], must: "repeat no item" });
    for (const [index, item] of entries) {
      const keyMust = checkKey?.(index);
      if (keyMust) found.push({ path: [name], must: `have keys that ${keyMust.replace(/^not be/, "are not")}` });
      const must = checkItem?.(item);
      if (must) found.push({ path: [name, index], must });
    }
  };
}

function zeroOf({ type }: Field): unknown {
  if (type === "string" || type === "bytes") return "";
  return type === "bool" ? false : (enumType(type)?.names.get(0) ?? 0);
}

function singleCheck(field: Field, rules: JsonObject): Check {
  const { name } = field;
  const check = valueCheckOf(rules, field.type);
  // The rules of a member of a oneof hold only when it is the one that is set.
  const isRequired = !field.oneof && Object.values(rules).some((kind) => (kind as JsonObject).required);
  const mustBeSet = isRequired || (!hasPresence(field) && check?.(zeroOf(field)) !== undefined);
  const whenAbsent = isRequired || field.type === "string" ? "be set" : (check?.(zeroOf(field)) ?? "");
  return (message, found) => {
    const value = message[name];
    const must = value === undefined ? undefined : check?.(value);
    if (must) found.push({ path: [name], must });
    else if (value === undefined && mustBeSet && !wasDropped(message, name))
      found.push({ path: [name], must: whenAbsent, lacks: [name] });
  };
}

function oneofCheck({ fields }: MessageType, oneof: string): Check {
  const members = fields.filter((field) => field.oneof === oneof);
  const names = members.map(({ name }) => name);
  const current = members.filter(({ deprecated }) => !deprecated).map(({ name }) => name);
  const lacks = current.length > 0 ? current : names;
  return (message, found) => {
    for (const name of names) if (message[name] !== undefined || wasDropped(message, name)) return;
    found.push({ path: [], must: `set ${lacks.length > 1 ? "one of " : ""}${lacks.join(", ")}`, lacks });
  };
}

const checksByType = new Map<MessageType, Check[]>();

function checksOf(type: MessageType): Check[] {
  const checks = type.fields.flatMap((field) => {
    const { rules } = field;
    if (!rules) return [];
    const collection = (rules.repeated ?? rules.map) as Collection | undefined;
    return collection ? [collectionCheck(field, collection)] : field.list ? [] : [singleCheck(field, rules)];
  });
  checks.push(...type.requiredOneofs.map((oneof) => oneofCheck(type, oneof)));
  checksByType.set(type, checks);
  return checks;
}

/** The constraints that the message's own fields break. The messages inside it are not looked at. */
export function violationsOf(message: JsonObject, type: MessageType): Violation[] {
  const found: Violation[] = [];
  for (const check of checksByType.get(type) ?? checksOf(type)) check(message, found);
  return found;
}
