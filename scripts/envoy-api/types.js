// Writes a TypeScript type for each message, in the JSON form that Envoy's own dumps have.
import { dataTypes, typeOf } from "./table.js";

const WELL_KNOWN = {
  Any: "Any",
  Struct: "JsonObject",
  Value: "Json",
  ListValue: "Json[]",
  Duration: "string",
  Timestamp: "string",
  FieldMask: "string",
};

function scalarType(name) {
  if (name === "bool") return "boolean";
  return /^(string|bytes)$|64$/.test(name) ? "string" : "number";
}

function valueType(field) {
  if (field.enum) return `Enums["${field.enum.typeName}"]`;
  if (!field.message) return scalarType(typeOf(field));
  const [, wellKnown] = /^google\.protobuf\.(\w+)$/.exec(field.message.typeName) ?? [];
  if (WELL_KNOWN[wellKnown]) return WELL_KNOWN[wellKnown];
  return wellKnown?.endsWith("Value") ? valueType(field.message.fields[0]) : `Messages["${field.message.typeName}"]`;
}

function fieldType(field) {
  if (field.fieldKind === "map") return `Record<string, ${valueType(field)}>`;
  return field.fieldKind === "list" ? `${valueType(field)}[]` : valueType(field);
}

export function apiTypes(registry) {
  const messages = dataTypes(registry, "message").map(
    ({ typeName, fields }) =>
      `  "${typeName}": {${fields.map((field) => ` ${field.name}?: ${fieldType(field)};`).join("")} };`,
  );
  const enums = dataTypes(registry, "enum").map(
    ({ typeName, values }) => `  "${typeName}": ${values.map(({ name }) => `"${name}"`).join(" | ")};`,
  );
  return [
    "export type Json = null | boolean | number | string | Json[] | JsonObject;",
    "export type JsonObject = { [key: string]: Json | undefined };",
    'export type Any = JsonObject & { "@type"?: string };',
    ...["export interface Messages {", ...messages, "}", "export interface Enums {", ...enums, "}"],
  ].join("\n");
}
