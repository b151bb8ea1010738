import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ruleListMarkdown, ruleListText, rulePageMarkdown, rulePageText } from "../render/rule-page.js";
import { rulesNamed } from "../rules/lookup.js";
import type { RuleInfo } from "../rules/rule.js";
import { EXIT, type ExitCode } from "../support/errors.js";
import type { Host } from "./host.js";

export interface ExplainFlags {
  output: "text" | "json" | "yaml" | "markdown";
}

/** The build writes the rules' pages out, since loading the rules themselves would double the time of this command. */
export const catalogueOf = ({ root }: Host): RuleInfo[] =>
  JSON.parse(readFileSync(join(root, "dist", "rules.json"), "utf8"));

function summaryOf({ id, axis, views, explains = [], page }: RuleInfo): object {
  return { rule: id, axis, views, explains, ...page };
}

export async function explain(id: string | undefined, { output }: ExplainFlags, host: Host): Promise<ExitCode> {
  const rules = catalogueOf(host);
  const rule = id === undefined ? undefined : rulesNamed(id, rules)[0];
  const data = rule ? summaryOf(rule) : rules.map(summaryOf);
  const formats = {
    text: () => (rule ? rulePageText(rule, host.terminal) : ruleListText(rules)),
    markdown: () => (rule ? rulePageMarkdown(rule) : ruleListMarkdown(rules)),
    json: async () => (await import("../render/data.js")).toJson(data),
    yaml: async () => (await import("../render/data.js")).toYaml(data),
  };
  await host.out(await formats[output]());
  return EXIT.healthy;
}
