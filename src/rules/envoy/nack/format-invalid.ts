import type { FieldPath, Json } from "../../../evidence/envoy/messages.js";
import { formatFaults } from "../../../mesh/envoy/validate/formats.js";
import { isRecord } from "../../../support/collections.js";
import { defineConfigRule, parentType } from "../config-rule.js";
import { isHeaderParsed } from "../header-owners.js";

/** These filters bring commands of their own. */
const HAS_COMMANDS = /\.(generic_proxy|dns_filter)\./;

export const formatInvalid = defineConfigRule({
  id: "envoy/format-invalid",
  axis: "nack",
  stage: "route",
  page: {
    title: "A log format or an added header has a bad % command",
    cause:
      "Envoy reads % in an access log's format, a local reply's body and the value of an added header as the start of a command, such as %REQ(x-request-id)%. It rejects a lone %, a command that it lacks, and a wrong argument.",
    fix: "Write a literal % as %%, and correct the command.",
  },
  watch(scan) {
    const helps = new Map<string, string>();
    const check = (format: Json | undefined, path: FieldPath): void => {
      if (Array.isArray(format)) for (const [index, item] of format.entries()) check(item, [...path, index]);
      else if (isRecord(format)) for (const [key, item] of Object.entries(format)) check(item, [...path, key]);
      for (const { problem, help, unknown } of typeof format === "string" ? formatFaults(format) : []) {
        const mayExist =
          scan.isDumped ||
          scan.ancestors.some(({ message, type }) => message.formatters || HAS_COMMANDS.test(type.name));
        if (unknown && mayExist) scan.skip("format commands", "an extension or a newer Envoy may bring them", unknown);
        else {
          if (!helps.has(problem)) helps.set(problem, helps.size < 50 ? help() : "Correct the command.");
          scan.reject(path, problem, helps.get(problem) ?? "");
          return;
        }
      }
    };
    return {
      "envoy.config.core.v3.SubstitutionFormatString": ({ text_format, text_format_source, json_format }, path) => {
        check(text_format, [...path, "text_format"]);
        check(text_format_source?.inline_string, [...path, "text_format_source", "inline_string"]);
        check(json_format, [...path, "json_format"]);
      },
      "envoy.extensions.access_loggers.file.v3.FileAccessLog": (log, path) => {
        for (const field of ["format", "json_format", "typed_json_format"] as const)
          check(log[field], [...path, field]);
      },
      "envoy.config.core.v3.HeaderValueOption": ({ header }, path) => {
        if (isHeaderParsed(parentType(scan))) check(header?.value, [...path, "header", "value"]);
      },
    };
  },
});
