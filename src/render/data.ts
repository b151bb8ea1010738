import { stringify } from "yaml";
import { printable } from "../support/text.js";

/** JSON.stringify leaves C1 controls and direction marks as they are; as escapes they mean the same and are inert. */
export function toJson(value: unknown, indent = 2): string {
  return `${JSON.stringify(value, null, indent).split("\n").map(printable).join("\n")}\n`;
}

export function toYaml(value: unknown): string {
  const yaml = stringify(value, {
    version: "1.1",
    aliasDuplicateObjects: false,
    lineWidth: 0,
    blockQuote: false,
    doubleQuotedAsJSON: true,
  });
  // JSON is YAML too, and unlike a plain YAML scalar it can escape any character.
  return yaml.split("\n").every((line) => printable(line) === line) ? yaml : toJson(value);
}
