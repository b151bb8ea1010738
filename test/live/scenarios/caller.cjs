// Runs in a lab pod, until its input ends. Calls Service web twenty times a second, and prints a line whenever another
// Deployment answers: when the last call that got the old answer began, and when the first new answer came.
const http = require("node:http");
const { setTimeout: sleep } = require("node:timers/promises");

const call = () =>
  new Promise((resolve) =>
    http
      .get("http://web/", async (response) => {
        const body = (await response.toArray()).join("");
        resolve(response.statusCode === 200 ? body.replace(/-\w+-\w+\s*$/, "") : String(response.statusCode));
      })
      .on("error", () => resolve("failed")),
  );

async function watch() {
  for (let [last, lastOldAt] = [undefined, 0]; ; await sleep(50)) {
    const began = Date.now();
    const answer = await call();
    if (answer !== last) console.log(JSON.stringify({ answer, lastOldAt, firstNewAt: Date.now() }));
    [last, lastOldAt] = [answer, began];
  }
}

process.stdin.on("end", () => process.exit()).resume();
watch().catch(console.error);
