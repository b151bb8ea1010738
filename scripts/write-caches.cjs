// V8 compiles a function when it first runs, so the caches are written after loading every chunk and running a command.
// Each run adds to them. Compiling everything instead makes caches that take longer to read than they save.
const { readdirSync, writeFileSync } = require("node:fs");
const { DIST, chunks, load } = require("../bin/load.cjs");

process.on("exit", () => {
  for (const { path, script } of chunks.values()) writeFileSync(`${path}.cache`, script.createCachedData());
});
for (const name of readdirSync(DIST)) if (name.endsWith(".js")) load(`./${name}`);
