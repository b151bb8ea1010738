import { dump } from "js-yaml";
import { printable } from "../support/text.js";

/** JSON.stringify leaves C1 controls and direction marks as they are; as escapes they mean the same and are inert. */
export function toJson(value: unknown, indent = 2): string {
  return `${JSON.stringify(value, null, indent).split("\n").map(printable).join("\n")}\n`;
}

export function toYaml(value: unknown): string {
  // Through JSON, so that both formats leave out the same absent fields.
  const yaml = dump(JSON.parse(JSON.stringify(value)), { lineWidth: -1, quotingType: '"' });
  // JSON is YAML too, and unlike a plain YAML scalar it can escape any character.
  return yaml.split("\n").every((line) => printable(line) === line) ? yaml : toJson(value);
}
