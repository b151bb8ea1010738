import type { ServerResponse } from "node:http";
import { loadAll } from "js-yaml";
import { describe, expect, test } from "vitest";
import { recordedText, type Started, start, tapOutput } from "./tap-process.js";
import { rawTap, scratchFile, tapServer } from "./tap-server.js";

const raw = rawTap();
const stream = Buffer.from(raw.stream.body, "base64");
const whole = (response: ServerResponse): void => void response.write(stream);

async function tap(onTap: (response: ServerResponse) => void, args: string, served = raw): Promise<Started> {
  return start(["linkerd", "tap", "deploy/web", ...args.split(" ")], { KUBECONFIG: await tapServer(onTap, served) });
}
const tapJson = async (onTap: (response: ServerResponse) => void, args: string) =>
  tapOutput(await (await tap(onTap, `-o json ${args}`)).done);

describe("against a server that sends captured bytes", { timeout: 30_000 }, () => {
  test("joins the events into one line a request, however the bytes are split", async () => {
    const dribble = (response: ServerResponse): void => {
      for (let at = 0; at < stream.length; at += 37) response.write(stream.subarray(at, at + 37));
    };
    const { exitCode, requests, blamed } = await tapJson(dribble, "--limit 4");
    expect(requests.map(({ method, path, status, route }) => [method, path, status, route])).toEqual([
      ["GET", "/books", "200", "books"],
      ["POST", "/orders", "200", "default"],
      ["POST", "/lab.Echo/Ok", "OK", "default"],
      ["GET", "/status/500", "500", "default"],
    ]);
    expect(requests[0]?.source.identity).toBe("client.linkerd-tapped.serviceaccount.identity.linkerd.cluster.local");
    expect({ exitCode, blamed }).toEqual({ exitCode: 0, blamed: ["GET web/status/500 500 application"] });
  });

  test.each([
    ["-X post", ["/orders", "/lab.Echo/Ok"]],
    ["--path /bo", ["/books"]],
    ["--status 5xx", ["/status/500"]],
    ["--status failed,OK", ["/lab.Echo/Ok", "/status/500"]],
  ])("filters by %s", async (filter, paths) => {
    const { requests } = await tapJson(whole, `${filter} --limit ${paths.length}`);
    expect(requests.map(({ path }) => path)).toEqual(paths);
  });

  test("keeps credentials and control characters out of the output and the recording, which replays alike", async () => {
    const saved = scratchFile("tap.json");
    const { stdout, exitCode } = await (await tap(whole, `--headers --limit 4 --save ${saved}`)).done;
    expect(stream.toString()).toMatch(/made-up-secret[\s\S]*\u202e/);
    expect(stdout + recordedText(saved)).not.toContain("made-up-secret");
    expect(stdout).toContain("x-note: a\\u009b2Jb\\u202ec");
    expect(stdout).toMatch(/referer: http:\/\/redacted-\w+@shop\/\?page=2&accessKey=redacted-/);
    expect(await start(["replay", saved]).done).toMatchObject({ stdout, exitCode });
    const yaml = await start(["replay", saved, "-o", "yaml"]).done;
    expect(loadAll(yaml.stdout).map((each) => each.type)).toEqual([...Array(4).fill("request"), "summary"]);
  });

  test.each<[string, (response: ServerResponse) => void, RegExp]>([
    ["a cut frame", (response) => response.end(stream.subarray(0, -5)), /in the middle of a frame/],
    ["a dropped connection", (response) => response.write(stream, () => response.destroy()), /was cut/],
    ["a stream that ends", (response) => response.end(stream), /ended the stream/],
    [
      "an oversized frame",
      (response) => response.write(Buffer.concat([stream, Buffer.from("ffffff7f", "hex")])),
      /over the limit/,
    ],
    [
      "a frame that is no event",
      (response) => response.write(Buffer.concat([stream, Buffer.from("01000000ff", "hex")])),
      /not understood/,
    ],
  ])("cannot tell after %s, though the requests before it were good", async (_, onTap, why) => {
    const { exitCode, summary } = await tapJson(onTap, "--path /books");
    expect(exitCode).toBe(3);
    expect(summary.unknowns).toMatchObject([{ what: "tap-stream", why: expect.stringMatching(why) }]);
  });

  test("a hung stream ends at --duration, and is not healthy", async () => {
    const { exitCode, summary } = await tapJson(() => {}, "--duration 300ms");
    expect({ exitCode, summary }).toMatchObject({ exitCode: 3, summary: { unknowns: [{ what: "traffic" }] } });
  });

  test("reads an error in an HTTP 200, and does not watch on after it", async () => {
    const { status, error = "", body } = raw.refusal;
    const refuse = (response: ServerResponse) =>
      response.writeHead(status, { "linkerd-error": error }).end(body, "base64");
    const { exitCode, summary } = await tapJson(refuse, "--watch");
    expect([status, exitCode]).toEqual([200, 3]);
    expect(summary.unknowns[0]?.why).toMatch(/refused: no pods to tap/);
  });

  test("--watch subscribes again, and still owns up to the gap", async () => {
    let calls = 0;
    const { exitCode, requests } = await tapJson(
      (response) => (calls++ ? whole(response) : response.end()),
      "--watch --limit 1",
    );
    expect([exitCode, requests.length]).toEqual([3, 1]);
  });

  test("says what to do without viz, and for a pod that was not injected for tap", async () => {
    const without = (text: RegExp) => ({
      ...raw,
      objects: JSON.parse(JSON.stringify(raw.objects).replace(text, "absent")),
    });
    const noViz = await (await tap(whole, "--limit 1", without(/\/apis\/tap\.linkerd\.io/g))).done;
    expect(noViz).toMatchObject({ exitCode: 3, stdout: "", stderr: expect.stringContaining("linkerd viz install") });
    const old = await (await tap(whole, "--limit 1", without(/tap-enabled/g))).done;
    expect(old).toMatchObject({
      exitCode: 3,
      stderr: expect.stringMatching(/not injected[\s\S]*rollout restart deploy\/web/),
    });
  });

  test("Ctrl-C ends it with the summary", async () => {
    const run = await tap(whole, "-o text");
    await run.until("/status/500");
    run.child.kill("SIGINT");
    expect(await run.done).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/4 requests.*interrupted/) });
  });

  test("a closed pipe ends it with the summary on standard error", async () => {
    const run = await tap(whole, "-o json");
    run.child.stdout.destroy();
    expect(await run.done).toMatchObject({
      exitCode: 0,
      stderr: expect.stringMatching(/succeeded[\s\S]*\nhealthy\n$/),
    });
  });
});

describe("recordings of a real mesh", { timeout: 30_000 }, () => {
  const replay = async (name: string) =>
    tapOutput(await start(["replay", `test/recordings/tap/${name}.json`, "-o", "json"]).done);

  test("a caller's failures are grouped by who answered", async () => {
    const { exitCode, blamed, summary } = await replay("caller-tenant");
    expect(exitCode).toBe(1);
    expect(blamed).toEqual([
      "GET closed/ 502 behavior",
      "GET routed/delay/900 no-response behavior",
      "GET vault/ 403 policy",
      "GET web/delay/2000 timeout undetermined",
      "GET web/status/503 503 application",
      "HEAD web/status/403 403 application",
      "POST rpc:9090/lab.Echo/Status14 Unavailable application",
    ]);
    expect(summary.counted.map(({ count }) => count)).toEqual([1, 2]);
  });

  test.each([
    ["denied", { exitCode: 1, requests: [], summary: { counted: [{ axis: "policy" }] } }],
    ["closed-port", { exitCode: 1, requests: [{ status: "502", proxyError: "client error (Connect)" }] }],
    ["routed", { exitCode: 1, requests: [{ path: "/ok" }, { status: "no-response" }] }],
    ["filtered", { exitCode: 3, summary: { unknowns: [{ what: "untapped-failures" }] } }],
    ["healthy", { exitCode: 0 }],
    ["idle", { exitCode: 3, requests: [] }],
  ])("%s", async (name, expected) => {
    expect(await replay(name)).toMatchObject(expected);
  });
});

test.each([
  ["", "Name what to tap"],
  ["svc/web --to svc/db", "makes no calls"],
  ["deploy/web --status 5x", "not a status"],
  ["deploy/web --path books", "does not start with /"],
  ["http://web/?token=made-up-secret", "not a URL"],
])("refuses tap %s", { timeout: 30_000 }, async (args, message) => {
  const { exitCode, stderr } = await start(["linkerd", "tap", "-n", "shop", ...args.split(" ").filter(Boolean)]).done;
  expect({ exitCode, stderr }).toEqual({ exitCode: 2, stderr: expect.stringContaining(message) });
  expect(stderr).not.toContain("made-up-secret");
});
