import type { TrafficChange } from "../change/content/compare.js";
import type { Diff } from "../change/diff/diff.js";
import type { FieldChange } from "../inspect/xds/watch-diff.js";
import { fullName } from "../mesh/kube/refs.js";
import { listOf, plural } from "../support/text.js";
import { plain } from "./report-markdown.js";
import { paintFor, sanitized, type Terminal, wrap } from "./style.js";

const MOST_ITEMS = 40;
const MOST_FIELDS = 8;
const MOST_VALUE_LENGTH = 100;
const SEE_JSON = "(-o json has them all)";

interface Item {
  title: string;
  aside?: string;
  lines: string[];
}

function cut<T>(items: readonly T[], most: number, rest: (text: string) => T): T[] {
  return items.length > most
    ? [...items.slice(0, most), rest(`… and ${items.length - most} more ${SEE_JSON}`)]
    : [...items];
}

/** The sentences that differ, or all of them where one side would be left with none. */
function trafficLines({ before, after }: TrafficChange): string[] {
  const [old = [], next = []] = [before, after].map((text) => text?.split(/(?<=\.) (?=[A-Z\d])/));
  const [gone, come] = [old.filter((each) => !next.includes(each)), next.filter((each) => !old.includes(each))];
  const shown = gone.length > 0 && come.length > 0 ? [gone.join(" "), come.join(" ")] : [before, after];
  // That the rule has no effect is the main thing to know of a change in it.
  const caveat = shown[1] === after ? [] : next.filter((each) => old.includes(each) && each.includes("hides this"));
  return [`before: ${shown[0] ?? "(not configured)"}`, `after:  ${shown[1] ?? "(not configured)"}`, ...caveat];
}

function valueText(value: unknown): string {
  const text = value === undefined ? "(unset)" : JSON.stringify(value);
  return text.length > MOST_VALUE_LENGTH ? `${[...text].slice(0, MOST_VALUE_LENGTH).join("")}…` : text;
}

function fieldLines(fields: readonly FieldChange[]): string[] {
  const lines = fields.map(({ field, before, after }) => `${field}: ${valueText(before)} → ${valueText(after)}`);
  return cut(lines, MOST_FIELDS, (text) => text);
}

function sectionsOf(diff: Diff): [heading: string, items: Item[]][] {
  const at = (holders: readonly string[]): string | undefined =>
    diff.holders.length > 1 ? `at ${listOf(holders, 3)}` : undefined;
  const traffic = diff.traffic.map((each) => ({
    title: each.traffic,
    aside: at(each.holders),
    lines: trafficLines(each),
  }));
  const unexplained = {
    title: "None of the facts about traffic changed. What follows may still affect it.",
    lines: [],
  };
  const sections: [string, Item[]][] = [
    [
      "What it means for traffic",
      traffic.length === 0 && diff.verdict === "different" && diff.compared.resources > 0 ? [unexplained] : traffic,
    ],
    [
      "Workloads and Services",
      diff.holders.flatMap(({ name, change }) =>
        change === "added" || change === "removed" ? [{ title: `${name} ${change}`, lines: [] }] : [],
      ),
    ],
    [
      "Objects",
      diff.objects.map(({ object, change, fields }) => ({
        title: `${fullName(object)} ${change}`,
        lines: fieldLines(fields),
      })),
    ],
    [
      "Resources",
      diff.resources.map(({ resource, change, holders, fields, changesFacts }) => ({
        title: `${resource} ${change}`,
        aside: at(holders),
        lines: [
          ...(fields ? fieldLines(fields) : ["A version keeps only its hash, so the fields are not known."]),
          ...(changesFacts ? [] : ["It differs in something that the facts about traffic do not cover."]),
        ],
      })),
    ],
    ["Not compared", diff.notCompared.map(({ what, why }) => ({ title: listOf(what), lines: [why] }))],
  ];
  return sections.flatMap(([heading, items]): typeof sections =>
    items.length > 0 ? [[heading, cut(items, MOST_ITEMS, (title) => ({ title, lines: [] }))]] : [],
  );
}

function sideLines({ a, b, holders: [only, second] }: Diff): string[] {
  return [a, b].map(({ type, name, at }, index) => {
    const versions = Object.entries((!second && only?.versions?.[index === 0 ? "a" : "b"]) || {});
    const details = [type, at, ...versions.map((pair) => pair.join(" "))].filter(Boolean);
    return `${index === 0 ? "A" : "B"}: ${name} (${details.join(", ")})`;
  });
}

function notesOf({ hidden, mixedViews }: Diff): string[] {
  const mixed = `For ${listOf(mixedViews)}, one side is what was served, and the other what the objects declare.`;
  return [
    ...(hidden.length > 0
      ? [`Hidden values (credentials, added headers, scripts) were not compared, in ${listOf(hidden, 3)}.`]
      : []),
    ...(mixedViews.length > 0 ? [mixed] : []),
  ];
}

function summaryOf({ verdict, compared, notCompared, resources, objects }: Diff): string {
  const what = [
    ...(compared.resources > 0
      ? [`${plural(compared.resources, "resource")} of ${plural(compared.holders, "holder")}`]
      : []),
    ...(compared.objects > 0 ? [plural(compared.objects, "object")] : []),
  ];
  if (what.length === 0 && verdict !== "different") return "the two sides have nothing in common to compare";
  const extent = `compared ${listOf(what)}${notCompared.length > 0 ? ", and not the rest" : ""}`;
  if (verdict !== "different") return verdict === "same" ? extent : `something could not be read; ${extent}`;
  return `in ${plural(resources.length, "resource")} and ${plural(objects.length, "object")}; ${extent}`;
}

export function diffText(raw: Diff, terminal: Terminal): string {
  const [diff, paint] = [sanitized(raw), paintFor(terminal)];
  const colored = (line: string): string =>
    line.startsWith("before:") ? paint.red(line) : line.startsWith("after:") ? paint.green(line) : line;
  const itemLines = ({ title, aside, lines }: Item): string[] => [
    `  ${title}${aside ? `  ${paint.dim(aside)}` : ""}`,
    ...lines.map((line) => `    ${colored(wrap(line, 6, terminal))}`),
  ];
  const color = { same: paint.green, different: paint.red, unknown: paint.yellow }[diff.verdict];
  const blocks = [
    sideLines(diff),
    ...sectionsOf(diff).map(([heading, items]) => [paint.bold(heading), ...items.flatMap(itemLines)]),
    [...notesOf(diff).map((note) => wrap(note, 0, terminal)), `${color.bold(diff.verdict)}: ${summaryOf(diff)}`],
  ];
  return `${blocks.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}

export function diffMarkdown(raw: Diff): string {
  const diff = sanitized(raw);
  const itemLines = ({ title, aside, lines }: Item): string[] => [
    `- **${plain(title.trim())}**${aside ? ` ${plain(aside)}` : ""}`,
    ...lines.map((line) => `  - ${plain(line)}`),
  ];
  const blocks = [
    `## meshdx diff: ${diff.verdict}`,
    [...sideLines(diff), summaryOf(diff)].map((line) => `- ${plain(line)}`).join("\n"),
    ...sectionsOf(diff).map(([heading, items]) => `### ${heading}\n\n${items.flatMap(itemLines).join("\n")}`),
    ...notesOf(diff).map(plain),
  ];
  return `${blocks.join("\n\n")}\n`;
}
