import fc from "fast-check";
import { expect, test } from "vitest";
import { pushedBy } from "../../src/change/convergence/istiod.js";

const SLACK = 250;

/** istiod's debounce, a millisecond at a time. A push takes in the events before its start, and is served from its end. */
function simulate(events: number[], quiet: number, making: number) {
  const pushes: { start: number; end: number }[] = [];
  let [first, last, timer, busyUntil] = [undefined, 0, undefined, 0];
  const at = new Set(events);
  for (let now = 0; now < 30_000; now++) {
    if (at.has(now)) {
      if (first === undefined) [first, timer] = [now, now + quiet];
      last = now;
    }
    if (first === undefined || now < timer || now < busyUntil) continue;
    if (now - first < 10_000 && now - last < quiet) timer = last + quiet;
    else {
      busyUntil = now + making;
      pushes.push({ start: now, end: busyUntil });
      first = undefined;
    }
  }
  const read = (now: number) => ({
    from: now,
    to: now,
    events: [...at].filter((time) => time <= now).length,
    pushes: pushes.filter(({ end }) => end <= now).length,
  });
  return { read, servedAt: (event: number) => pushes.find(({ start }) => start >= event).end };
}

test("a write is never called pushed before it is, and always is in the end", () => {
  const others = fc.oneof(
    fc.array(fc.nat(6000), { maxLength: 30 }),
    fc
      .integer({ min: 20, max: 900 })
      .map((gap) => Array.from({ length: Math.floor(29_000 / gap) }, (_, index) => index * gap)),
  );
  const timing = fc.record({
    quiet: fc.constantFrom(100, 2000, 10_000),
    making: fc.nat(SLACK - 1),
    write: fc.nat(3000),
    wait: fc.nat(1500),
    gap: fc.integer({ min: 150, max: 900 }),
  });
  fc.assert(
    fc.property(others, timing, (events, { quiet, making, write, wait, gap }) => {
      const { read, servedAt } = simulate([...events, write], quiet, making);
      const readings = Array.from({ length: Math.floor(25_000 / gap) }, (_, index) => read(write + wait + index * gap));
      expect(pushedBy(readings, quiet, SLACK)?.from).toBeGreaterThanOrEqual(servedAt(write));
    }),
    { seed: 9, numRuns: 200 },
  );
});

test("a quiet replica is known to have pushed from its first reading on", () => {
  const { read } = simulate([0], 100, 5);
  expect(pushedBy([read(600), read(950)], 100, SLACK)).toEqual(read(600));
  expect(pushedBy([read(600), read(900)], 100, SLACK)).toBeUndefined();
});
