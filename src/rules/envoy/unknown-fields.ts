import { type FieldPath, marksOf } from "../../evidence/envoy/messages.js";
import type { Visit } from "../../evidence/envoy/walk.js";
import { rightFormOf } from "../../mesh/envoy/validate/right-form.js";
import type { Scan } from "./config-rule.js";
import { quoted, shortType } from "./wording.js";

/** Calls `found` for each field that the API lacks, with a clause that says so and what to write. */
export function unknownFields(scan: Scan, found: (path: FieldPath, problem: string, help: string) => void): Visit {
  const helps = new Map<string, string>();
  return (message, type, path) => {
    const names = marksOf(message)["@unknown"];
    if (!names || type.name === "google.protobuf.Any") return;
    const parent = scan.ancestors.findLast((each) => each.depth < path.length && !each.type.name.startsWith("google."));
    for (const name of names) {
      const isNumber = /^\d+$/.test(name);
      const key = `${parent?.type.name} ${type.name} ${name}`;
      const help =
        helps.get(key) ??
        (isNumber ? undefined : rightFormOf(name, type, parent?.type)) ??
        "Remove it, unless your Envoy is newer than the API that this meshdx knows.";
      helps.set(key, help);
      found(
        [...path, name],
        `${shortType(type.name)} has no field ${isNumber ? `number ${name}` : quoted(name)}`,
        help,
      );
    }
  };
}
