import { loadAll, type State, YAMLException } from "js-yaml";
import { UsageError } from "../../support/errors.js";
import { countLines } from "../yaml/load.js";
import { KUBE_YAML } from "./kube-yaml.js";

// Two slips that a parser reports obscurely or not at all: a template that was not rendered, and a tab as indentation.

const SUSPECT = /\{\{|(?<=^|\s)#|^ *\t(?=[ \t]*[^\s#])/gm;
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

export function refuseSlips(text: string, file: string, linesBefore: number): void {
  if (!text.includes("{{") && !text.includes("\t")) return;
  const { spans, end } = survey(text);
  const excused = { tabs: new Uint8Array(text.length), templates: new Uint8Array(text.length) };
  for (const { from, to, excuses } of spans)
    for (const slip of ["tabs", "templates"] as const)
      if (excuses === slip || excuses === "both") excused[slip].fill(1, from, to);
  let commentEnd = 0;
  for (const { 0: found, index } of text.matchAll(SUSPECT)) {
    const at = index + found.length - 1;
    if (at > end) return;
    const isTab = found.endsWith("\t");
    if (at < commentEnd || excused[isTab ? "tabs" : "templates"][at]) continue;
    if (found === "#") {
      commentEnd = endOfLine(text, at);
      continue;
    }
    const place = `${file}:${linesBefore + countLines(text.slice(0, index))}`;
    throw isTab
      ? new UsageError(`${place}: a tab indents this line, and YAML takes only spaces.`, "Replace it with spaces.")
      : new UsageError(
          `${place}: a {{ }} template was not rendered.`,
          "Validate what it renders, as in: helm template CHART | meshdx validate -f -. If the braces are meant, quote the value.",
        );
  }
}
