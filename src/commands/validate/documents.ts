import { UsageError } from "../../support/errors.js";
import type { Steps } from "../../support/field-path.js";
import { lineFinder } from "../yaml/lines.js";
import { countLines, loadYaml, MOST_ALIASED_VALUES } from "../yaml/load.js";
import { expanded, KUBE_YAML } from "./kube-yaml.js";
import { refuseSlips } from "./slips.js";

export interface KubeDocument {
  file: string;
  value: unknown;
  lineOf(path: Steps): number | undefined;
}

/** A part of a file that is parsed alone, so that finding a line never parses the whole file again. */
interface Part {
  text: string;
  linesBefore: number;
}

/** kubectl cuts a file at these lines before it parses anything. */
function yamlParts(text: string, file: string): Part[] {
  const pieces = text.split(/^---(.*)$/m);
  const parts: Part[] = [];
  let linesBefore = 0;
  for (const [index, piece] of pieces.entries()) {
    if (index % 2 === 0) {
      // Files that were joined with cat keep their byte-order marks.
      parts.push({ text: piece.replace(/^(\r?\n)\uFEFF/, "$1"), linesBefore });
      linesBefore += countLines(piece) - 1;
    } else if (!/^\s*(#|$)/.test(piece))
      throw new UsageError(
        `${file}:${linesBefore + 1}: kubectl takes nothing but a comment after ---.`,
        "Leave exactly three dashes on that line.",
      );
  }
  return parts;
}

/** The objects of a text that is JSON objects one after another, as jq prints them. */
function jsonParts({ text, linesBefore }: Part): (Part & { value: unknown })[] | undefined {
  if (!/^\s*\{/.test(text)) return undefined;
  const parts: (Part & { value: unknown })[] = [];
  let [from, depth, isQuoted, lines] = [0, 0, false, linesBefore];
  for (const { 0: token, index } of text.matchAll(/\\.|["{}]/g)) {
    if (token === '"') isQuoted = !isQuoted;
    if (isQuoted) continue;
    if (token === "{") depth++;
    if (token !== "}" || --depth > 0) continue;
    const part = text.slice(from, index + 1);
    try {
      parts.push({ text: part, linesBefore: lines, value: JSON.parse(part) });
    } catch {
      // It may be YAML in braces, and that parser names the line.
      return undefined;
    }
    from = index + 1;
    lines += countLines(part) - 1;
  }
  return text.slice(from).trim() === "" ? parts : undefined;
}

/** The documents of a YAML or JSON file that are not empty, with values as kubectl reads them. */
export function parseKubeDocuments(text: string, file: string): KubeDocument[] {
  // Without aliases, a text holds fewer values than characters.
  const allowance = { file, values: text.length + MOST_ALIASED_VALUES };
  const documentsOf = (part: Part, values: unknown[]): KubeDocument[] => {
    const find = lineFinder(part.text, KUBE_YAML);
    return values.flatMap((value, index) => {
      const lineOf = (path: Steps): number => part.linesBefore + (find(index, path) ?? 1);
      return value === null || value === undefined ? [] : [{ file, value: expanded(value, allowance), lineOf }];
    });
  };
  return yamlParts(text, file).flatMap((part) => {
    const json = jsonParts(part);
    if (json) return json.flatMap((each) => documentsOf(each, [each.value]));
    refuseSlips(part.text, file, part.linesBefore);
    return documentsOf(part, loadYaml(part.text, file, KUBE_YAML.options, part.linesBefore));
  });
}
