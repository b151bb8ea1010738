import { isRecord } from "../../support/collections.js";
import { type Field, hasSpecialForm, type MessageType, messageType } from "./api.js";
import { type Any, contentOf, type FieldPath, type JsonObject, type MessageName, type Messages } from "./messages.js";

/** `path` is reused as the walk goes on, so copy it to keep it. */
export type Visit = (message: JsonObject, type: MessageType, path: FieldPath) => void;

/** One visit for each message type of interest. */
export type Visitors = { [N in MessageName]?: (message: Messages[N], path: FieldPath) => void };

const ANY = "google.protobuf.Any";
const nestedByType = new Map<MessageType, Map<string, { field: Field; type: MessageType }>>();

function nestedFields(owner: MessageType): Map<string, { field: Field; type: MessageType }> {
  const nested = new Map(
    owner.fields.flatMap((field) => {
      const type = messageType(field.type);
      return type && (type.name === ANY || !hasSpecialForm(type.name)) ? [[field.name, { field, type }] as const] : [];
    }),
  );
  nestedByType.set(owner, nested);
  return nested;
}

function walkFrom(message: unknown, type: MessageType, visit: Visit, path: (string | number)[]): void {
  if (!isRecord(message)) return;
  visit(message as JsonObject, type, path);
  const depth = path.length;
  if (type.name === ANY) {
    const content = contentOf(message as Any);
    const contentType = messageType(content.type);
    path.push(...content.path);
    if (contentType && !hasSpecialForm(content.type) && !("@undecodable" in message))
      walkFrom(content.message, contentType, visit, path);
    path.length = depth;
    return;
  }
  const nested = nestedByType.get(type) ?? nestedFields(type);
  for (const name in message) {
    const child = nested.get(name);
    if (!child) continue;
    const value = message[name];
    path.push(name);
    if (!child.field.list && !child.field.key) walkFrom(value, child.type, visit, path);
    else {
      for (const [key, item] of Array.isArray(value) ? value.entries() : Object.entries(value as JsonObject)) {
        path.push(key);
        walkFrom(item, child.type, visit, path);
        path.pop();
      }
    }
    path.pop();
  }
}

/** Visits `message` and each one inside it, parents first. An Any is visited as such, and then as what it holds. */
export function walk(name: MessageName, message: object, visit: Visit): void {
  const type = messageType(name);
  if (type) walkFrom(message, type, visit, []);
}

export function byType(visitors: Visitors): Visit {
  const table = new Map(Object.entries(visitors as Record<string, (message: JsonObject, path: FieldPath) => void>));
  return (message, type, path) => table.get(type.name)?.(message, path);
}
