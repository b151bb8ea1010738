import type { Asker } from "../../evidence/linkerd/apis.js";
import type { Conclusion } from "../../inspect/remarks.js";
import type { Answer } from "../../inspect/survey.js";
import { describeEnd } from "../../mesh/linkerd/served.js";
import { listOf } from "../../support/text.js";
import { unknownBlocks } from "../report-text.js";
import { paintFor, type Terminal, wrap } from "../style.js";
import { columns } from "../table.js";

// Pieces that the views of Linkerd's APIs share. All of them take sanitized input.

const VERDICT_COLORS = { healthy: "green", unhealthy: "red", unknown: "yellow" } as const;
const MOST_DIFFERENCES = 8;

export const indented = (lines: readonly string[]): string[] => lines.map((line) => line && `  ${line}`);

/** The end of a replica's name, which is what tells it from the others, and all that --replica needs. */
export const shortReplica = (name: string): string => name.replace(/^linkerd-destination-(.*-)?/, "");

export function heading(title: string, { namespace, pod, node }: Asker, terminal: Terminal): string {
  const who = `${pod ? `pod ${pod}` : "a pod"} in ${namespace}${node ? ` on node ${node}` : ""}`;
  const paint = paintFor(terminal);
  return `${paint.bold(title)}  ${paint.dim(`asked as ${who}`)}`;
}

/** Columns under a dim header. A column that is empty in every row is left out. */
export function table(header: readonly string[], rows: readonly (readonly string[])[], terminal: Terminal): string[] {
  if (rows.length === 0) return [];
  const used = header.map((_, index) => rows.some((row) => row[index]));
  const paint = paintFor(terminal);
  const all = [header.map((name) => name && paint.dim(name)), ...rows];
  return columns(all.map((row) => row.filter((_, index) => used[index])));
}

/** Who answered, how their stream stands, and where it differs. */
export function answerLines(
  { replicas, state, why, end, differences }: Omit<Answer<unknown>, "value">,
  terminal: Terminal,
): string[] {
  const paint = paintFor(terminal);
  const who = listOf(replicas, 5);
  const line = {
    answered: paint.dim(`served by ${who}`),
    silent: `nothing sent by ${who}`,
    ended: paint.red(`${who}: ended with ${end && describeEnd(end)}`),
    unknown: paint.yellow(`${who}: ${why}`),
  }[state];
  const shown = differences.slice(0, MOST_DIFFERENCES);
  if (differences.length > shown.length) shown.push(`differs in ${differences.length - shown.length} more`);
  return [line, ...shown.map((difference) => paint.red(`  ≠ ${difference}`))];
}

/** Each answer with its value. Where no replica gave one, the declared objects stand in, and are labelled so. */
export function answerBlocks<T>(
  { answers, declared }: { answers: Answer<T>[]; declared?: T },
  valueLines: (value: T) => string[],
  terminal: Terminal,
): string[] {
  const blocks = answers.map((answer) => [
    ...answerLines(answer, terminal),
    ...(answer.value ? valueLines(answer.value) : []),
  ]);
  if (declared && !answers.some(({ value }) => value))
    blocks.push([paintFor(terminal).yellow("declared, and not seen on any replica:"), ...valueLines(declared)]);
  return blocks.flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
}

export function problemBlocks({ problems }: Conclusion, terminal: Terminal): string[][] {
  const paint = paintFor(terminal);
  return problems.map(({ kind, message, help }) => [
    paint.red.bold(`problem[${kind}]`),
    `  ${paint.bold(wrap(message, 2, terminal))}`,
    ...(help ? [`  ${paint.cyan("help:")} ${wrap(help, 8, terminal)}`] : []),
  ]);
}

export const verdictText = ({ verdict }: Conclusion, terminal: Terminal): string =>
  paintFor(terminal)[VERDICT_COLORS[verdict]].bold(verdict);

export function closingBlocks(conclusion: Conclusion, terminal: Terminal): string[][] {
  return [
    ...unknownBlocks(conclusion.unknowns, terminal),
    conclusion.notes.map((note) => wrap(note, 0, terminal)),
    [verdictText(conclusion, terminal)],
  ];
}

export function joinBlocks(blocks: readonly string[][]): string {
  return `${blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n")}\n`;
}
