import { isRecord } from "../../support/collections.js";
import { hasSpecialForm, type MessageType, messageType, typeAt } from "./api.js";
import {
  type Any,
  contentOf,
  type FieldPath,
  isTypedStruct,
  type JsonObject,
  type MessageName,
  type Messages,
} from "./messages.js";

/** `path` is reused as the walk goes on, so copy it to keep it. */
export type Visit = (message: JsonObject, type: MessageType, path: FieldPath) => void;

/** One visit for each message type of interest. */
export type Visitors = { [N in MessageName]?: (message: Messages[N], path: FieldPath) => void };

/** A message type, with the fields that hold messages. Those are worked out when it is first met. */
interface Shape {
  type: MessageType;
  isAny: boolean;
  nested?: Map<string, { shape: Shape; isMany: boolean }>;
}

const shapes = new Map<MessageType, Shape>();

function shapeOf(type: MessageType): Shape {
  const known = shapes.get(type);
  if (known) return known;
  const shape = { type, isAny: type.name === "google.protobuf.Any", nested: undefined };
  shapes.set(type, shape);
  return shape;
}

function nestedFields({ fields }: MessageType): NonNullable<Shape["nested"]> {
  return new Map(
    fields.flatMap(({ name, type: typeName, list, key }) => {
      const type = messageType(typeName);
      const shape = type && shapeOf(type);
      return shape && (shape.isAny || !hasSpecialForm(typeName))
        ? [[name, { shape, isMany: Boolean(list ?? key) }] as const]
        : [];
    }),
  );
}

function walkContent(any: Any, visit: Visit, path: (string | number)[]): void {
  const outer = typeAt(any["@type"] ?? "");
  if (!outer || "@undecodable" in any) return;
  const content = isTypedStruct(outer.name) ? contentOf(any) : undefined;
  const type = content ? messageType(content.type) : outer;
  if (!type || hasSpecialForm(type.name)) return;
  if (content) path.push("value");
  walkFrom(content ? content.message : any, shapeOf(type), visit, path);
  if (content) path.pop();
}

function walkFrom(message: unknown, shape: Shape, visit: Visit, path: (string | number)[]): void {
  if (!isRecord(message)) return;
  visit(message as JsonObject, shape.type, path);
  if (shape.isAny) {
    walkContent(message as Any, visit, path);
    return;
  }
  shape.nested ??= nestedFields(shape.type);
  if (shape.nested.size === 0) return;
  for (const name in message) {
    const value = message[name];
    const child = typeof value === "object" && shape.nested.get(name);
    if (!child) continue;
    path.push(name);
    if (!child.isMany) walkFrom(value, child.shape, visit, path);
    else if (Array.isArray(value))
      for (let index = 0; index < value.length; index++) walkItem(value[index], index, child.shape, visit, path);
    else for (const key in value) walkItem((value as JsonObject)[key], key, child.shape, visit, path);
    path.pop();
  }
}

function walkItem(item: unknown, key: string | number, shape: Shape, visit: Visit, path: (string | number)[]): void {
  path.push(key);
  walkFrom(item, shape, visit, path);
  path.pop();
}

/** Visits `message` and each one inside it, parents first. An Any is visited as such, and then as what it holds. */
export function walk(name: MessageName, message: object, visit: Visit): void {
  const type = messageType(name);
  if (type) walkFrom(message, shapeOf(type), visit, []);
}

export function byType(visitors: Visitors): Visit {
  const table = new Map(Object.entries(visitors as Record<string, (message: JsonObject, path: FieldPath) => void>));
  return (message, type, path) => table.get(type.name)?.(message, path);
}
