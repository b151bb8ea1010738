// Writes docs/rules/ from the rules themselves. test/docs.test.ts fails when the pages are out of date.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const entry = `
  import { rulePages } from "./src/render/rule-page.js";
  import { RULES } from "./src/rules/index.js";
  export default rulePages(RULES);`;
const outfile = "node_modules/.cache/rule-pages.mjs";
buildSync({
  stdin: { contents: entry, resolveDir: "." },
  outfile,
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
});
const { default: pages } = await import(`../${outfile}`);

rmSync("docs/rules", { recursive: true, force: true });
mkdirSync("docs/rules", { recursive: true });
for (const [name, text] of Object.entries(pages)) writeFileSync(`docs/rules/${name}`, text);
