import type { RuleInfo } from "../rules/rule.js";
import { listOf } from "../support/text.js";
import { paintFor, type Terminal, wrap } from "./style.js";
import { columns } from "./table.js";

const VIEWS = { declared: "the declared objects", served: "the control plane's streams", held: "the proxies" };

const reads = ({ views }: RuleInfo): string => listOf(views.map((view) => VIEWS[view]));

const pageFileName = (id: string): string => `${id.replace("/", "-")}.md`;

export function rulePageText(rule: RuleInfo, terminal: Terminal): string {
  const { id, axis, page, explains = [] } = rule;
  const paint = paintFor(terminal);
  const symptoms = explains.length > 0 ? [`Its symptoms nest under it: ${explains.join(", ")}.`] : [];
  const paragraphs = [
    page.cause,
    `Fix: ${page.fix}`,
    `It is on the ${axis} axis, and reads ${reads(rule)}.`,
    ...symptoms,
  ];
  return `${[`${paint.bold(id)}: ${page.title}`, ...paragraphs.map((text) => wrap(text, 0, terminal))].join("\n\n")}\n`;
}

export function ruleListText(rules: readonly RuleInfo[]): string {
  return `${columns([["RULE", "AXIS", "FINDS"], ...rules.map(({ id, axis, page }) => [id, axis, page.title])]).join("\n")}\n`;
}

export function rulePageMarkdown(rule: RuleInfo): string {
  const { id, axis, page, explains = [] } = rule;
  const links = explains.map((other) => `[${other}](${pageFileName(other)})`);
  const symptoms = links.length > 0 ? [`Its symptoms nest under it: ${links.join(", ")}.`] : [];
  return `${[`# ${id}`, `${page.title}. It is on the ${axis} axis, and reads ${reads(rule)}.`, page.cause, "## Fix", page.fix, ...symptoms].join("\n\n")}\n`;
}

export function ruleListMarkdown(rules: readonly RuleInfo[]): string {
  const rows = rules.map(({ id, axis, page }) => `| [${id}](${pageFileName(id)}) | ${axis} | ${page.title} |`);
  const intro =
    "`meshdx explain RULE` prints the same pages. They are generated from `src/rules/` by `npm run generate:docs`.";
  return `${["# Rules", "", intro, "", "| Rule | Axis | Finds |", "|---|---|---|", ...rows].join("\n")}\n`;
}

/** The files of docs/rules, by name. */
export function rulePages(rules: readonly RuleInfo[]): Record<string, string> {
  return Object.fromEntries([
    ["README.md", ruleListMarkdown(rules)],
    ...rules.map((rule) => [pageFileName(rule.id), rulePageMarkdown(rule)]),
  ]);
}
