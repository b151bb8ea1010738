/** A seeded generator, and the ways of drawing from it. */
export function randomFrom(seed: number) {
  let state = Math.imul(seed, 0x9e3779b1);
  function next() {
    state = (state + 0x6d2b79f5) | 0;
    const mixed = Math.imul(state ^ (state >>> 15), state | 1);
    const stirred = mixed ^ (mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61));
    return ((stirred ^ (stirred >>> 14)) >>> 0) / 2 ** 32;
  }
  const int = (least: number, most: number) => least + Math.floor(next() * (most - least + 1));
  const pick = (items) => items[int(0, items.length - 1)];
  const chance = (odds: number) => next() < odds;
  const times = (least: number, most: number, make) => Array.from({ length: int(least, most) }, (_, at) => make(at));
  return {
    int,
    pick,
    chance,
    times,
    oneOf: (...makers) => pick(makers)(),
    maybe: (odds: number, value) => (chance(odds) ? (typeof value === "function" ? value() : value) : undefined),
    some: (items, most = 2) => [...new Set(times(1, most, () => pick(items)))],
  };
}
