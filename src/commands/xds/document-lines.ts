import { loadAll, type State } from "js-yaml";
import { camelCase } from "../../evidence/envoy/api.js";
import type { FieldPath } from "../../evidence/envoy/messages.js";
import { isRecord } from "../../support/collections.js";
import { YAML_OPTIONS } from "./envoy-yaml.js";

interface Child {
  value: unknown;
  /** Where the parser began to look for it, which can be before blanks and comments. */
  from: number;
}

interface Outline {
  documents: Child[];
  /** A list's items, or a mapping's keys and values by turns. An alias finds those of its anchor. */
  children: Map<unknown, Child[]>;
}

function outlineOf(text: string): Outline {
  const outline: Outline = { documents: [], children: new Map() };
  const open: { from: number; children: Child[] }[] = [];
  const listener = (event: string, state: State): void => {
    if (event === "open") {
      open.push({ from: state.position, children: [] });
      return;
    }
    const { from, children } = open.pop() ?? { from: 0, children: [] };
    const value: unknown = state.result;
    if (typeof value === "object" && value && !outline.children.has(value)) outline.children.set(value, children);
    (open.at(-1)?.children ?? outline.documents).push({ value, from });
  };
  try {
    loadAll(text, null, { ...YAML_OPTIONS, listener });
  } catch {
    // JSON that this parser refuses, as for its depth, is reported without lines.
  }
  return outline;
}

function childAt({ children }: Outline, parent: Child, step: string | number): Child | undefined {
  const all = children.get(parent.value) ?? [];
  // A lone value may stand for a list of one.
  if (typeof step === "number") return Array.isArray(parent.value) ? all[step] : parent;
  const { value } = parent;
  if (!isRecord(value)) return undefined;
  const name = Object.hasOwn(value, step) ? step : camelCase(step);
  const key = all.findLast((child, index) => index % 2 === 0 && String(child.value) === name);
  return key && { value: value[name], from: key.from };
}

function lineAt(text: string, from: number): number {
  const blanks = /(?:\s|#.*)*/y;
  blanks.lastIndex = from;
  const start = from + (blanks.exec(text)?.[0].length ?? 0);
  const ending = text.includes("\n") ? "\n" : "\r";
  let line = 1;
  for (let at = text.indexOf(ending); at !== -1 && at < start; at = text.indexOf(ending, at + 1)) line++;
  return line;
}

/** Lines cost a second parse, so it waits until one is asked for. */
export function lineFinder(text: string): (document: number, path: FieldPath) => number | undefined {
  let outline: Outline | undefined;
  return (document, path) => {
    outline ??= outlineOf(text);
    let reached = outline.documents[document];
    for (const step of path) {
      const child = reached && childAt(outline, reached, step);
      if (!child) break;
      reached = child;
    }
    return reached && lineAt(text, reached.from);
  };
}
