import { loadAll, type State, YAMLException } from "js-yaml";
import { UsageError } from "../../support/errors.js";
import { countLines } from "../yaml/load.js";
import { KUBE_YAML } from "./kube-yaml.js";

// Slips that a parser reports obscurely or not at all: a template that was not rendered, and a wrong kind of blank.

const SUSPECT = /\{\{|(?<=^|\s)#|^[ -]*[\t\u00a0]|:\u00a0/gm;
const SLIPS: Record<string, [problem: string, help: string]> = {
  "\t": [
    "a tab indents this line, and YAML takes only spaces",
    "Replace it with spaces, or on a blank line remove it.",
  ],
  "\u00a0": ["a no-break space stands where YAML takes only a plain one", "Type the spaces of that line again."],
  "{": [
    "a {{ }} template was not rendered",
    "Validate what it renders, as in: helm template CHART | meshdx validate -f -. If the braces are meant, quote the value.",
  ],
};
const MESH_OBJECT = /^apiVersion:.*(linkerd\.io|istio\.io|gateway\.networking)/m;
const HELM_ACTION = /\{\{-?\s*(\$?\.(Values|Release|Chart)\b|(include|template|toYaml) )/;
const BEFORE_VALUE = /(?:\s|#.*|[&!]\S*){0,5000}/y;

interface Span {
  from: number;
  to: number;
  excuses: "tabs" | "templates" | "both";
}

function endOfLine(text: string, from: number): number {
  const end = text.indexOf("\n", from);
  return end < 0 ? text.length : end;
}

/** The stretches where the suspects are legal, up to where the parser stopped. */
function survey(text: string): { spans: Span[]; end: number } {
  const spans: Span[] = [];
  const open: number[] = [];
  const isMeshObject = MESH_OBJECT.test(text);
  const listener = (event: string, { position: to, kind, result }: State): void => {
    if (event === "open") return void open.push(to);
    BEFORE_VALUE.lastIndex = open.pop() ?? 0;
    BEFORE_VALUE.test(text);
    const from = BEFORE_VALUE.lastIndex;
    const first = text.charAt(from);
    if (kind !== "scalar") {
      if (first === "[" || first === "{") spans.push({ from, to, excuses: "tabs" });
    } else if (/["'|>]/.test(first)) spans.push({ from, to, excuses: "both" });
    // An alert's summary or a program's argument can hold a template of its own, with no quotes.
    else if (!isMeshObject && String(result).includes("{{") && !HELM_ACTION.test(String(result)))
      spans.push({ from, to, excuses: "templates" });
  };
  try {
    loadAll(text, null, { ...KUBE_YAML.options, listener });
    return { spans, end: text.length };
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    return { spans, end: endOfLine(text, error.mark.position) };
  }
}

/** go-yaml passes over a blank line's tab that lies to the right of the key above it. */
function isHarmlessTab(text: string, lineStart: number, at: number): boolean {
  const above = text.slice(text.lastIndexOf("\n", lineStart - 2) + 1, lineStart);
  return text.slice(lineStart, endOfLine(text, at)).trim() === "" && at - lineStart > above.search(/[^ -]/);
}

export function refuseSlips(text: string, file: string, linesBefore: number): void {
  if (!/\{\{|[\t\u00a0]/.test(text)) return;
  const { spans, end } = survey(text);
  const excused = { tabs: new Uint8Array(text.length), templates: new Uint8Array(text.length) };
  for (const { from, to, excuses } of spans)
    for (const slip of ["tabs", "templates"] as const)
      if (excuses === slip || excuses === "both") excused[slip].fill(1, from, to);
  let commentEnd = 0;
  for (const { 0: found, index } of text.matchAll(SUSPECT)) {
    const at = index + found.length - 1;
    if (at > end) return;
    const isTab = text[at] === "\t";
    if (at < commentEnd || excused[isTab ? "tabs" : "templates"][at] || (isTab && isHarmlessTab(text, index, at)))
      continue;
    const [problem, help] = SLIPS[text.charAt(at)] ?? [];
    if (problem) throw new UsageError(`${file}:${linesBefore + countLines(text.slice(0, index))}: ${problem}.`, help);
    commentEnd = endOfLine(text, at);
  }
}
