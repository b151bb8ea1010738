// Times `validate --offline` on thousands of objects of mixed kinds, beside istioctl where that is on the PATH.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { dump, loadAll } from "js-yaml";
import { compare, meshdx } from "./bench/side-by-side.js";

const [count = 5000, rounds = 5] = process.argv.slice(2).map(Number);
if (![count, rounds].every((each) => Number.isInteger(each) && each > 0)) {
  console.error("Usage: node scripts/bench-validate.js [OBJECTS] [ROUNDS]");
  process.exit(2);
}

// One application's objects, once in each of many namespaces. Paths differ, so that no regex is compiled only once.
const application = loadAll(readFileSync(new URL("../test/support/valid-objects.yaml", import.meta.url), "utf8"));
const documents = Array.from({ length: Math.ceil(count / application.length) * application.length }, (_, index) => {
  const namespace = `shop-${Math.floor(index / application.length)}`;
  const { metadata, ...object } = application[index % application.length];
  return dump({ ...object, metadata: { ...metadata, namespace: "shop" } })
    .replace(/\bshop\b(?!\.Books)/g, namespace)
    .replaceAll("/books", `/books-${index}`);
});

const folder = mkdtempSync(join(tmpdir(), "meshdx-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
const file = join(folder, "objects.yaml");
writeFileSync(file, documents.join("---\n"));
console.log(`${documents.length} objects, ${Math.round(readFileSync(file).length / 1000)} kB`);

const peers = {
  "istioctl analyze --use-kube=false": [["istioctl", "analyze", "--use-kube=false", "-A", file]],
  "istioctl validate": [["istioctl", "validate", "-f", file]],
};
const hasIstioctl = spawnSync("istioctl", ["version", "--remote=false"]).status === 0;
compare(
  { ...(hasIstioctl && peers), "meshdx validate --offline": [[...meshdx, "validate", "--offline", "-f", file]] },
  rounds,
);
