// Writes docs/rules/ and the README's picture. test/docs.test.ts fails when they are out of date.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { fromSource } from "./from-source.js";

const { rulePages, RULES, picture } = await fromSource(`
  export { picture } from "./scripts/picture.js";
  export { rulePages } from "./src/render/rule-page.js";
  export { RULES } from "./src/rules/index.js";`);

rmSync("docs/rules", { recursive: true, force: true });
mkdirSync("docs/rules", { recursive: true });
for (const [name, text] of Object.entries(rulePages(RULES))) writeFileSync(`docs/rules/${name}`, text);
writeFileSync("docs/diagnosis.svg", picture());
