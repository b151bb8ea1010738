import { rmSync } from "node:fs";
import { buildSync } from "esbuild";

/** The exports of a module that is given as text, and that may import the project's TypeScript. */
export async function fromSource(contents) {
  const outfile = `node_modules/.cache/from-source-${process.pid}.mjs`;
  buildSync({
    stdin: { contents, resolveDir: "." },
    outfile,
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
  });
  return import(`../${outfile}`).finally(() => rmSync(outfile));
}
