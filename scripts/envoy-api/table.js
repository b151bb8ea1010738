// Turns descriptors into the field table that src/evidence/envoy/api.ts reads.
import { getOption, hasOption, ScalarType, toJson } from "@bufbuild/protobuf";

/** Only options and the generator's own input use these. */
const NOT_CONFIG = /^(validate|udpa\.annotations|xds\.annotations|envoy\.annotations)\.|^google\.api\.[A-Z]/;
const isData = (type) => !NOT_CONFIG.test(type.typeName) && type.file.name !== "google/protobuf/descriptor";

export function dataTypes(registry, kind) {
  return [...registry]
    .filter((type) => type.kind === kind && isData(type))
    .sort((a, b) => (a.typeName < b.typeName ? -1 : 1));
}

export function typeOf(field) {
  return field.message?.typeName ?? field.enum?.typeName ?? ScalarType[field.scalar].toLowerCase();
}

export function apiTable(registry) {
  const option = (element, name) => {
    const extension = registry.getExtension(name);
    return hasOption(element, extension) ? getOption(element, extension) : undefined;
  };
  const fieldOf = (field) => {
    const rules = option(field, "validate.rules");
    return {
      number: field.number,
      name: field.name,
      type: typeOf(field),
      list: field.fieldKind === "list" || undefined,
      key: field.fieldKind === "map" ? ScalarType[field.mapKey].toLowerCase() : undefined,
      oneof: field.oneof?.name,
      optional: field.proto.proto3Optional || undefined,
      sensitive: option(field, "udpa.annotations.sensitive") || undefined,
      deprecated: field.deprecated || undefined,
      disallowed: option(field, "envoy.annotations.disallowed_by_default") || undefined,
      rules: rules && toJson(registry.getMessage("validate.FieldRules"), rules, { useProtoFieldName: true }),
    };
  };
  const messages = dataTypes(registry, "message");
  const messageOf = (message) => {
    const required = message.oneofs.filter((oneof) => option(oneof, "validate.required")).map(({ name }) => name);
    return { fields: message.fields.map(fieldOf), requiredOneofs: required.length > 0 ? required : undefined };
  };
  const enumOf = ({ values }) => Object.fromEntries(values.map(({ name, number }) => [name, number]));
  const tableOf = (types, describe) => types.map((type) => [type.typeName, JSON.stringify(describe(type))]);
  return {
    MESSAGES: tableOf(messages, messageOf),
    ENUMS: tableOf(dataTypes(registry, "enum"), enumOf),
    SUCCESSORS: messages.flatMap((message) => {
      const previous = option(message, "udpa.annotations.versioning")?.previousMessageType;
      return previous && !registry.getMessage(previous) ? [[previous, message.typeName]] : [];
    }),
  };
}
