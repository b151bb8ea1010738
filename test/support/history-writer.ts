import fs from "node:fs";
import { Agent } from "node:http";
import { openStore } from "../../src/commands/history/store.js";

// A writer in a process of its own: PLACE SERVER VERSION_FILE COUNT [die].

const [place, server, file, count, fate] = process.argv.slice(2);
const version = JSON.parse(fs.readFileSync(file, "utf8"));
if (fate === "die")
  fs.writeFileSync = (fd, text) => {
    fs.writeSync(fd, text.slice(0, text.length / 2));
    process.kill(process.pid, "SIGKILL");
  };

async function main() {
  const store = openStore(place, { connect: async () => ({ server, headers: {}, agent: new Agent() }) }, { env: {} });
  for (let index = 0; index < Number(count); index++) console.log((await store.add(version)).id);
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
