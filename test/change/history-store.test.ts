import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { buildSync } from "esbuild";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { serializeEntry } from "../../src/change/history/entry.js";
import { list, prune, show } from "../../src/commands/history/browse.js";
import { configMapShelf } from "../../src/commands/history/config-maps.js";
import { folderShelf } from "../../src/commands/history/folder.js";
import { findVersion, openStore, versionsFor } from "../../src/commands/history/store.js";
import { configMapServer, hostOf, versionOf, watching } from "../support/history.js";
import { scratchFile, scratchFolder } from "../support/local-cluster-run.js";
import { split } from "../support/world.js";

const { id: _, ...SMALL } = versionOf("", 60, [split({ web: 1 })]);
/** Three ConfigMaps, even when gzipped. */
const LARGE = { ...SMALL, note: randomBytes(2 * 2 ** 20).toString("base64") };
const daysAgo = (days: number) => new Date(Date.now() - days * 864e5).toISOString();

const built = mkdtempSync(join(tmpdir(), "mdx-"));
const WRITER = join(built, "writer.cjs");
beforeAll(() => {
  buildSync({ entryPoints: ["test/support/history-writer.ts"], bundle: true, platform: "node", outfile: WRITER });
});
afterAll(() => rmSync(built, { recursive: true }));

async function setUp(kind: string) {
  const api = await configMapServer();
  const place = kind === "folder" ? join(scratchFolder(), "history") : "configmap:ops";
  const host = hostOf();
  function write(version, count = 1, { fate = "live", limit = "unlimited" } = {}) {
    const words = [WRITER, place, api.url, scratchFile("version.json", JSON.stringify(version)), `${count}`, fate];
    const child = spawn("sh", ["-c", `ulimit -f ${limit}; exec "$@"`, "sh", process.execPath, ...words]);
    const done = Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]).then(
      ([[code, signal], out, err]) => ({ code, signal, ids: out.split("\n").filter(Boolean), err }),
    );
    return { child, done };
  }
  const shelf = kind === "folder" ? folderShelf(place) : configMapShelf("ops", api.cluster);
  const names = () => (kind === "folder" ? readdirSync(place) : [...api.maps.keys()]);
  return { api, place, host, shelf, names, write, store: openStore(place, api.cluster, host) };
}

describe.each(["folder", "ConfigMaps"])("in %s", (kind) => {
  test("versions come back whole and newest first, and go without a trace", async () => {
    const { store, names } = await setUp(kind);
    await store.check();
    expect(names()).toEqual([]);
    const newer = await store.add({ ...LARGE, recordedAt: "2027-01-02T03:04:05.000Z" });
    const older = await store.add(SMALL);
    expect(newer.id).toMatch(/^20270102-030405-[\da-f]{4}$/);
    expect(await store.list()).toEqual({
      versions: [
        { ...LARGE, ...newer },
        { ...SMALL, id: older.id },
      ],
      damaged: [],
    });
    await store.remove(newer.id);
    expect(names()).toEqual([expect.stringContaining(older.id)]);
  });

  test("a writer that is killed leaves no entry, and its leftovers go once they are old", async () => {
    const { api, place, store, write, names } = await setUp(kind);
    const kept = await store.add(SMALL);
    const { child, done } = write(LARGE, 1, { fate: "die" });
    api.onCreate = ({ metadata }) => (metadata.name.endsWith("-2") && child.kill("SIGKILL") ? 500 : undefined);
    expect((await done).signal).toBe("SIGKILL");
    expect(await store.list()).toEqual({ versions: [kept], damaged: [] });
    expect(await store.tidy(false)).toEqual([]);
    for (const name of names())
      if (kind === "folder") utimesSync(join(place, name), 0, 0);
      else api.maps.get(name).metadata.creationTimestamp = daysAgo(1);
    expect(await store.tidy(true)).toHaveLength(1);
    expect(await store.tidy(false)).toHaveLength(1);
    expect(names()).toEqual([expect.stringContaining(kept.id)]);
  });

  test("a write that finds no room fails, and leaves the store as it was", async () => {
    const { api, store, write, names } = await setUp(kind);
    const kept = await store.add(SMALL);
    api.onCreate = () => (api.maps.size >= 3 ? 403 : undefined);
    const { code, err } = await write(LARGE, 1, { limit: "64" }).done;
    expect([code, err]).toEqual([1, expect.stringMatching(/^Cannot write the history in .*(larger than|403)/)]);
    expect(await store.list()).toEqual({ versions: [kept], damaged: [] });
    expect(names()).toHaveLength(1);
  });

  test("two writers at once lose nothing", async () => {
    const { store, write } = await setUp(kind);
    const ids = (await Promise.all([write(SMALL, 20).done, write(SMALL, 20).done])).flatMap((each) => each.ids);
    expect(new Set(ids).size).toBe(40);
    expect((await store.list()).versions.map(({ id }) => id).sort()).toEqual(ids.sort());
  });

  test("an id that is taken is never overwritten", async () => {
    const { store, shelf, names } = await setUp(kind);
    const first = await store.add(LARGE);
    const before = names();
    expect(await shelf.put(first.id, serializeEntry({ ...first, by: "gate" }))).toBe(false);
    expect([(await store.list()).versions, names()]).toEqual([[first], before]);
  });

  test.each([
    ["cut short", (entry) => serializeEntry(entry).slice(0, 200)],
    ["checksum", (entry) => serializeEntry(entry).replace("healthy", "unknown")],
    ["newer meshdx", (entry) => serializeEntry(entry).replace('"version":1', '"version":2')],
    [
      '"objects" is malformed',
      (entry) => serializeEntry({ ...entry, objects: [{ ...entry.objects[0], manifest: {} }] }),
    ],
    ["another version", (entry) => serializeEntry({ ...entry, id: "20200101-000000-ffff" })],
  ])("a damaged entry is reported once, and the rest opens: %s", async (why, damage) => {
    const { store, shelf, host } = await setUp(kind);
    const id = "20270101-000000-0000";
    const kept = await store.add(SMALL);
    await shelf.put(id, damage({ ...SMALL, id }));
    await store.list();
    const damaged = [{ name: expect.stringContaining(id), why: expect.stringContaining(why) }];
    expect(await store.list()).toEqual({ versions: [kept], damaged });
    expect(host.said.err.split("\n")).toEqual([expect.stringContaining(why), ""]);
  });

  test("only a shared store matches a version from another context", async () => {
    const { store } = await setUp(kind);
    await store.add(SMALL);
    expect(await versionsFor(store, watching(), "world")).toHaveLength(1);
    expect(await versionsFor(store, watching(), "other")).toHaveLength(kind === "folder" ? 0 : 1);
    expect(await versionsFor(store, watching({ namespace: "store" }), "world")).toEqual([]);
  });
});

test("a head whose answer was lost keeps its parts, and one that lacks a part is damaged", async () => {
  const { api, store } = await setUp("ConfigMaps");
  api.onCreate = ({ data }) => (data ? "lose" : undefined);
  await expect(store.add(LARGE)).rejects.toThrow(/Cannot write/);
  expect((await store.list()).versions).toHaveLength(1);
  api.maps.delete([...api.maps.keys()][0]);
  expect((await store.list()).damaged).toMatchObject([{ why: expect.stringMatching(/part .* is missing/) }]);
});

test("a store that cannot be written says so before any work", async () => {
  const { api, store } = await setUp("ConfigMaps");
  api.onCreate = () => 403;
  await expect(store.check()).rejects.toThrow(/Cannot write the history in configmap:ops/);
  await expect(openStore(join(scratchFile("file", ""), "x"), {}, hostOf()).check()).rejects.toThrow(/not a folder/);
  expect(() => openStore("configmaps:ops", {}, hostOf())).toThrow(/is not a store/);
});

test.each([
  [{ MESHDX_STORE: "a", XDG_STATE_HOME: "b", HOME: "c" }, "a"],
  [{ XDG_STATE_HOME: "b", HOME: "c" }, "b/meshdx/history"],
  [{ HOME: "c" }, "c/.local/state/meshdx/history"],
])("the default store is private: %j", async (settings, path) => {
  const root = scratchFolder();
  const env = Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, join(root, value)]));
  const { id } = await openStore(undefined, {}, hostOf(env)).add(SMALL);
  expect([path, `${path}/${id}.json`].map((each) => statSync(join(root, each)).mode & 0o777)).toEqual([0o700, 0o600]);
});

test("a version is found by a start or an end that only its id has", async () => {
  const ids = ["20270102-000000-ab12", "20270101-000000-cd12"];
  const store = { list: async () => ({ versions: ids.map((id) => ({ id })) }) };
  for (const reference of ["latest", "ab12", "20270102", ids[0]])
    expect((await findVersion(store, reference)).id).toBe(ids[0]);
  await expect(findVersion(store, "12")).rejects.toThrow(/could be/);
  for (const reference of ["", "ffff"]) await expect(findVersion(store, reference)).rejects.toThrow(/no version/);
});

test("an entry of format 1 still opens", async () => {
  const flags = { store: "test/change/history-format-1", output: "text" };
  const host = hostOf();
  await list(flags, host);
  await show("latest", flags, host);
  expect(host.said.err).toBe("");
  expect(host.said.out).toMatch(/^ID +SCOPE.*\n\d{8}-.*^Backends:.*^Objects:.*Service /ms);
});

test("list keeps to a namespace", async () => {
  const host = hostOf();
  await list({ store: "test/change/history-format-1", output: "json", namespace: "other" }, host);
  expect(JSON.parse(host.said.out).versions).toEqual([]);
});

test("prune keeps what either limit keeps, each scope's newest good version, and what is damaged", async () => {
  const { store, place } = await setUp("folder");
  const add = async (days: number, more = {}) => (await store.add({ ...SMALL, recordedAt: daysAgo(days), ...more })).id;
  const bad = { verdict: "unhealthy" };
  const [, young, old, , oldest] = [
    await add(1, bad),
    await add(2, bad),
    await add(40, bad),
    await add(50),
    await add(60),
  ];
  await add(70, { context: "other", ...bad });
  const damaged = join(place, "20200101-000000-0000.json");
  writeFileSync(damaged, "{");
  async function removed(flags) {
    const host = hostOf();
    await prune({ store: place, output: "json", ...flags }, host);
    expect(host.said.err).toContain(damaged);
    return JSON.parse(host.said.out).removed;
  }
  expect(await removed({ keep: 1, dryRun: true })).toEqual([young, old, oldest]);
  expect(await removed({ keep: 1, olderThan: 30 * 864e5 })).toEqual([old, oldest]);
  expect([(await store.list()).versions.length, readFileSync(damaged, "utf8")]).toEqual([4, "{"]);
  await expect(prune({ store: place }, hostOf())).rejects.toThrow(/what to prune/);
});
