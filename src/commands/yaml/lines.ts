import { type LoadOptions, loadAll, type State } from "js-yaml";
import type { FieldPath } from "../../evidence/envoy/messages.js";
import { isRecord } from "../../support/collections.js";
import { countLines } from "./load.js";

const MOST_MERGES = 5;

/** How one program reads YAML. */
export interface Dialect {
  options: LoadOptions;
  /** The keys that a field can be written as. */
  spellings(field: string): string[];
  isMergeKey(key: string): boolean;
}

interface Child {
  value: unknown;
  /** Where the parser began to look for it, which can be before blanks and comments. */
  from: number;
  line: number;
}

interface Outline {
  dialect: Dialect;
  documents: Child[];
  /** A list's items, or a mapping's keys and values by turns. An alias finds those of its anchor. */
  children: Map<unknown, Child[]>;
}

function outlineOf(text: string, dialect: Dialect): Outline {
  const outline: Outline = { dialect, documents: [], children: new Map() };
  const open: { from: number; line: number; children: Child[] }[] = [];
  const listener = (event: string, state: State): void => {
    if (event === "open") {
      open.push({ from: state.position, line: state.line, children: [] });
      return;
    }
    const { from, line, children } = open.pop() ?? { from: 0, line: 0, children: [] };
    const value: unknown = state.result;
    if (typeof value === "object" && value && !outline.children.has(value)) outline.children.set(value, children);
    (open.at(-1)?.children ?? outline.documents).push({ value, from, line });
  };
  try {
    loadAll(text, null, { ...dialect.options, listener });
  } catch {
    // JSON that this parser refuses, as for its depth, is reported without lines.
  }
  return outline;
}

/** A field that the mapping has by a merge key is written in the mapping that was merged. */
function fieldOf(outline: Outline, mapping: unknown, names: string[], merges = 0): Child | undefined {
  if (!isRecord(mapping) || merges > MOST_MERGES) return undefined;
  const keys = outline.children.get(mapping) ?? [];
  const key = keys.findLast(({ value }, index) => index % 2 === 0 && names.includes(String(value)));
  if (key) return { ...key, value: mapping[String(key.value)] };
  for (const source of Object.keys(mapping)
    .filter(outline.dialect.isMergeKey)
    .flatMap((each) => mapping[each])) {
    const field = fieldOf(outline, source, names, merges + 1);
    if (field) return field;
  }
  return undefined;
}

function childAt(outline: Outline, parent: Child, step: string | number): Child | undefined {
  if (typeof step === "string") return fieldOf(outline, parent.value, outline.dialect.spellings(step));
  // A lone value may stand for a list of one.
  return Array.isArray(parent.value) ? outline.children.get(parent.value)?.[step] : parent;
}

function lineAt(text: string, { from, line }: Child): number {
  const blanks = /(?:\s|#.*){0,5000}/y;
  blanks.lastIndex = from;
  return line + countLines(blanks.exec(text)?.[0] ?? "");
}

/** Lines cost a second parse, so it waits until one is asked for. */
export function lineFinder(text: string, dialect: Dialect): (document: number, path: FieldPath) => number | undefined {
  let outline: Outline | undefined;
  return (document, path) => {
    outline ??= outlineOf(text, dialect);
    let reached = outline.documents[document];
    for (const step of path) {
      const child = reached && childAt(outline, reached, step);
      if (!child) break;
      reached = child;
    }
    return reached && lineAt(text, reached);
  };
}
