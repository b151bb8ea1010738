import { toJson, toYaml } from "../render/data.js";
import { ruleListMarkdown, ruleListText, rulePageMarkdown, rulePageText } from "../render/rule-page.js";
import { findRules, RULES } from "../rules/index.js";
import type { RuleInfo } from "../rules/rule.js";
import { EXIT, type ExitCode } from "../support/errors.js";
import type { Host } from "./host.js";

export interface ExplainFlags {
  output: "text" | "json" | "yaml" | "markdown";
}

function summaryOf({ id, axis, views, explains = [], page }: RuleInfo): object {
  return { rule: id, axis, views, explains, ...page };
}

export async function explain(id: string | undefined, { output }: ExplainFlags, host: Host): Promise<ExitCode> {
  const rule = id === undefined ? undefined : findRules(id)[0];
  const data = rule ? summaryOf(rule) : RULES.map(summaryOf);
  const formats = {
    text: () => (rule ? rulePageText(rule, host.terminal) : ruleListText(RULES)),
    markdown: () => (rule ? rulePageMarkdown(rule) : ruleListMarkdown(RULES)),
    json: () => toJson(data),
    yaml: () => toYaml(data),
  };
  await host.out(formats[output]());
  return EXIT.healthy;
}
