import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { type Call, type Controller, captured, controller, watchedFrames } from "./controller.js";
import { hasCount, meshdx, Running } from "./running.js";

vi.setConfig({ testTimeout: 60_000 });

const frames = watchedFrames("watch-scale");
const first = { frames: frames.slice(0, 1) };

function watch({ address }: Controller, ...more: string[]): Running {
  const running = new Running([
    "linkerd",
    "endpoints",
    "svc/web",
    "-w",
    "-o",
    "json",
    "--destination",
    address,
    ...more,
  ]);
  onTestFinished(() => void running.child.kill());
  return running;
}

test("prints each change, ends on Ctrl-C, and replays to the same lines", async () => {
  const folder = mkdtempSync(join(tmpdir(), "meshdx-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "watch.json");
  const running = watch(await controller((call) => call.send({ frames })), "--save", file);
  expect(await running.next(hasCount(1))).toMatchObject({ first: true, added: [{ weight: 10_000 }] });
  expect(await running.next(hasCount(2))).toMatchObject({ first: false, added: [{}], removed: [] });
  await running.next(hasCount(0));
  const outcome = await running.interrupt();
  expect(await running.next(({ type }) => type === "summary")).toMatchObject({ problems: [{ kind: "no-endpoints" }] });
  expect(outcome).toMatchObject({ exitCode: 1, stderr: "" });
  expect(await meshdx("replay", file, "-o", "json")).toEqual(outcome);
});

test("after an OK it asks again, and the first frame replaces the set", async () => {
  let calls = 0;
  const overflowed = { frames: frames.slice(0, 2), end: { code: "OK" as const, message: "" } };
  const running = watch(await controller((call) => call.send(calls++ === 0 ? overflowed : first)));
  const end = await running.next(({ type }) => type === "end");
  // Without the admin port there is no counter, so it claims neither cause.
  expect(end).toMatchObject({ code: "OK", meaning: expect.stringMatching(/shutting down, or .* overflowed/) });
  expect(end).not.toHaveProperty("overflow");
  expect(await running.next(hasCount(1))).toMatchObject({ first: true, added: [], removed: [{}] });
  expect((await running.interrupt()).exitCode).toBe(0);
});

test("survives a restart", async () => {
  const server = await controller((call) => call.send(first));
  const running = watch(server);
  await running.next(hasCount(1));
  await server.stop();
  await running.next((event) => event.type === "cut" && event.why.includes("cannot connect"));
  await server.start();
  await running.next(hasCount(1));
  expect((await running.interrupt()).exitCode).toBe(0);
});

test("a replica that hangs is not taken for one with no news", async () => {
  const server = await controller((call) => call.send(first));
  const running = watch(server, "--timeout", "4s");
  await running.next(hasCount(1));
  server.hung = true;
  await running.next((event) => event.type === "cut" && event.why.includes("stopped answering"));
  expect((await running.interrupt()).exitCode).toBe(3);
});

test("a refusal is printed once, and a Service that appears later is found", async () => {
  let calls = 0;
  const running = watch(
    await controller((call) => call.send(calls++ < 2 ? captured("endpoints-missing", "Get") : first)),
  );
  await running.next(hasCount(1));
  const { exitCode, stdout } = await running.interrupt();
  expect(stdout.match(/"type":"end"/g)).toHaveLength(1);
  expect(exitCode).toBe(0);
});

test("ends quietly when its reader has gone", async () => {
  const calls: Call[] = [];
  const running = watch(await controller((call) => calls.push(call) && call.send(first)));
  await running.next(hasCount(1));
  running.child.stdout.destroy();
  calls[0]?.send({ frames: frames.slice(1, 2) });
  expect(await running.done).toMatchObject({ exitCode: 0, stderr: "" });
});
