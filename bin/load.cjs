// Loads the chunks in dist/ from V8's cached bytecode, for which Node 20 has no switch. Compiling them is most of a start-up.
const { existsSync, readFileSync } = require("node:fs");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");
const { Script } = require("node:vm");

const DIST = join(__dirname, "..", "dist");
const chunks = new Map();

function load(name) {
  if (!name.startsWith("./")) return require(name);
  if (!chunks.has(name)) {
    const path = join(DIST, name);
    // V8 ignores a cache that another version made, and compiles the source.
    const cachedData = existsSync(`${path}.cache`) ? readFileSync(`${path}.cache`) : undefined;
    const script = new Script(readFileSync(path, "utf8"), { filename: pathToFileURL(path).href, cachedData });
    const chunk = { path, script, exports: {} };
    chunks.set(name, chunk);
    script.runInThisContext()(chunk, load, DIST);
  }
  return chunks.get(name).exports;
}

module.exports = { DIST, chunks, load };
