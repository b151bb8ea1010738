import { expect, test } from "vitest";
import type { Happening, Timed, WatchEvent } from "../../src/inspect/watch/happenings.js";
import { Journal } from "../../src/inspect/watch/journal.js";
import { Timeline } from "../../src/inspect/watch/timeline.js";
import type { Watched } from "../../src/inspect/watch/watched.js";
import { watchedFrames } from "../commands/linkerd/controller.js";

const [one = "", two = "", ...removals] = watchedFrames("watch-scale");
const watched: Watched = { api: "Get", authority: "web.shop.svc.cluster.local:80", asker: { namespace: "shop" } };
const frame = (id: number, bytes: string, first = false): Happening => ({ type: "frame", id, frame: bytes, first });
const tick: Happening = { type: "tick" };

function opening(...replicas: string[]): Happening[] {
  return [
    { type: "plan", replicas, remarks: { verdict: "healthy", problems: [], unknowns: [], notes: [] } },
    ...replicas.flatMap((replica, id): Happening[] => [{ type: "follow", id, replica, watched }, frame(id, one, true)]),
  ];
}

const timed = (all: Happening[]): Timed[] => [...all, { type: "stop" as const }].map((each) => ({ ...each, at: 0 }));

function play(all: Timed[]): WatchEvent[] {
  const timeline = new Timeline();
  return all.flatMap((happening) => timeline.apply(happening) ?? []);
}

test("replicas differ only once the difference has lasted", () => {
  const behind = [...opening("a", "b"), tick, frame(0, two)];
  expect(play(timed(behind)).at(-1)).toMatchObject({ verdict: "healthy" });
  expect(play(timed([...behind, tick])).at(-1)).toMatchObject({ problems: [{ kind: "differs" }] });
  expect(play(timed([...behind, tick, tick, frame(1, two)])).at(-1)).toMatchObject({ verdict: "healthy" });
});

test.for([
  [2, true, "unhealthy"],
  [0, false, "healthy"],
] as const)("OK with the counter up by %i: overflow is %s", ([overflows, overflow, verdict]) => {
  const end: Happening = { type: "end", id: 0, end: { code: "OK", message: "" }, overflows };
  const events = play(timed([...opening("a"), end, frame(0, one, true)]));
  expect(events.find(({ type }) => type === "end")).toMatchObject({ overflow });
  expect(events.at(-1)).toMatchObject({ verdict });
});

test("a watch that heard nothing is not healthy", () => {
  expect(play(timed(opening("a").slice(0, 1))).at(-1)).toMatchObject({ verdict: "unknown" });
  expect(play(timed(opening("a").slice(0, 2))).at(-1)).toMatchObject({ verdict: "unknown" });
});

test.for([1, 700, 5000])("a journal of %i bytes stays bounded, and replays to the same end", (mostBytes) => {
  const churn = Array.from({ length: 300 }, () => [...removals, one, two].map((bytes) => frame(0, bytes))).flat();
  const overflow: Happening = { type: "end", id: 0, end: { code: "OK", message: "" }, overflows: 1 };
  const all = timed([...opening("a", "b"), overflow, frame(0, one, true), ...churn, tick, tick]);
  const journal = new Journal(mostBytes);
  for (const happening of all) journal.add(happening);
  expect(JSON.stringify(journal.happenings).length).toBeLessThan(mostBytes + 3000);
  const replayed = play(journal.happenings);
  expect(replayed[0]).toMatchObject({ type: "truncated" });
  expect(replayed.at(-1)).toEqual(play(all).at(-1));
  expect(replayed.at(-1)).toMatchObject({ problems: [{ kind: "differs" }, { kind: "overflow" }] });
});
