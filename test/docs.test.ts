import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { picture } from "../scripts/picture.js";
import { rulePages } from "../src/render/rule-page.js";
import { RULES } from "../src/rules/index.js";

test("docs/rules is what `npm run generate:docs` writes", () => {
  const written = readdirSync("docs/rules").map((name) => [name, readFileSync(join("docs/rules", name), "utf8")]);
  expect(Object.fromEntries(written)).toEqual(rulePages(RULES));
});

test("so is the README's picture", () => {
  expect(readFileSync("docs/diagnosis.svg", "utf8")).toBe(picture());
});

test("every relative link in the docs leads to a file", () => {
  const pages = [
    "README.md",
    "CONTRIBUTING.md",
    ...readdirSync("docs", { recursive: true }).map((name) => join("docs", name)),
  ];
  const links = pages
    .filter((page) => page.endsWith(".md"))
    .flatMap((page) =>
      [...readFileSync(page, "utf8").matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) =>
        join(dirname(page), target),
      ),
    );
  expect(links.length).toBeGreaterThan(RULES.length);
  expect(links.filter((path) => !existsSync(path))).toEqual([]);
});
