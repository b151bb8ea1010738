import type { FieldPath } from "../../evidence/envoy/messages.js";
import { STANDARD_INPUT } from "../../evidence/manifest.js";
import { readText } from "../files.js";
import { lineFinder } from "../yaml/lines.js";
import { ENVOY_YAML, parseYaml } from "./envoy-yaml.js";

export interface Document {
  /** As a message names it. */
  file: string;
  value: unknown;
  /** The line of the field at `path`, or of the nearest one around it that is written. */
  lineOf(path: FieldPath): number | undefined;
}

const MOST_BYTES = 128 * 2 ** 20;

function parseJson(text: string): unknown[] | undefined {
  try {
    return [JSON.parse(text)];
  } catch {
    // JSON is YAML too, and that parser names the line.
    return undefined;
  }
}

export function parseDocuments(text: string, file: string): Document[] {
  const lineOf = lineFinder(text, ENVOY_YAML);
  return (parseJson(text) ?? parseYaml(text, file)).flatMap((value, index) =>
    value === null || value === undefined ? [] : [{ file, value, lineOf: (path: FieldPath) => lineOf(index, path) }],
  );
}

/** The documents of a YAML or JSON file that are not empty, with values as Envoy reads them. "-" is standard input. */
export async function readDocuments(path: string): Promise<Document[]> {
  const [file, fd] = path === "-" ? [STANDARD_INPUT, 0] : [path];
  return parseDocuments(await readText(file, MOST_BYTES, fd), file);
}
