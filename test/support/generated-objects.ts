import { readFileSync } from "node:fs";
import { loadAll } from "js-yaml";

export const VALID_TEXT = readFileSync(new URL("valid-objects.yaml", import.meta.url), "utf8");
export const VALID_OBJECTS = loadAll(VALID_TEXT);

/** Xorshift, so that a seed gives the same objects everywhere. */
export function dice(seed: number) {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  return { chance: (share: number) => next() < share, pick: (items) => items[Math.floor(next() * items.length)] };
}

const DURATIONS = ["5s", "1m30s", "0.5s", "0", "0s", "-1s", "+2s", "1.s", ".5h", "100us", "1500us", "1µs"];
const BAD_DURATIONS = ["5", "5 seconds", "1d", "5S", " 5s", "s", "1e3s", "", "2562048h", "1.5.5s"];
const WORDS =
  "* *.web web* Web web_1 web:80 web. a/b */* ./web ~ . mesh / /a//b a( [a-z]+ (?=a) \\d{2} 10.0.0.1 10.0.0.0/8 10.0.0.0/33 ::1 80 5xx,reset GET get HTTP TCP TLS core Service Server Namespace ServiceAccount policy.linkerd.io Exact RegularExpression DNS NONE DENY CUSTOM MUTUAL REMOVE CLUSTER".split(
    " ",
  );
const NUMBERS = [0, 1, -1, 99, 100, 101, 200, 599, 600, 65535, 65536, 2 ** 31, 2 ** 32, 0.5, -0.5, 1e39];
const OTHERS = [null, true, false, {}, [], [null], [{}], "", "two words", 7];

function slotsOf(value) {
  if (typeof value !== "object" || value === null) return [];
  return Object.keys(value).flatMap((key) => [{ holder: value, key }, ...slotsOf(value[key])]);
}

/** A copy with one slip of the kinds that people make. It may well still be valid. */
export function mutated(original, { pick, chance }) {
  const object = structuredClone(original);
  const { spec = {}, metadata } = object;
  const slots = slotsOf(chance(0.93) ? { spec } : { metadata }).slice(1);
  if (slots.length === 0) return object;
  const { holder, key } = pick(slots);
  const value = holder[key];
  const remove = () => (Array.isArray(holder) ? holder.splice(Number(key), 1) : delete holder[key]);
  const set = (other) => Reflect.set(holder, key, structuredClone(other));
  const rename = (name) => !Array.isArray(holder) && remove() && Reflect.set(holder, name, value);
  const alike = () => {
    if (typeof value === "number") return pick(NUMBERS);
    if (typeof value === "boolean") return !value;
    if (typeof value !== "string") return Array.isArray(value) ? [...value, ...value.slice(0, 1)] : {};
    return pick(/^\d+[a-z]+$/.test(value) ? [...DURATIONS, ...BAD_DURATIONS] : WORDS);
  };
  const move = () => {
    const { holder: other } = pick(slots);
    if (!Array.isArray(other) && !Array.isArray(holder)) other[key] = structuredClone(value);
  };
  pick([
    ...Array(5).fill(() => set(alike())),
    remove,
    remove,
    () => set(pick(OTHERS)),
    () => set(pick([[value], String(value)])),
    () => rename(pick([key.toLowerCase(), key.toUpperCase(), `${key}s`, key.slice(1)])),
    move,
  ])();
  return object;
}

/** Built from every field that a profile has, with now and then a bad value, and for a third of them a slip on top. */
export function generatedProfile(roll) {
  const { pick, chance } = roll;
  const mostly = (good, bad) => pick(chance(0.97) ? good : bad);
  const maybe = (share, fields) => (chance(share) ? fields() : {});
  const some = (make) => Array.from({ length: pick([0, 1, 1, 2, 2, 3]) }, make);
  const duration = () => mostly(DURATIONS, BAD_DURATIONS);
  const tree = (leaf, depth, mayNegate) => {
    const inner = () => mostly([tree(leaf, depth + 1, true)], [{}, null, "GET"]);
    if (depth > 2 || chance(0.6)) return leaf(depth > 0);
    const key = pick(mayNegate || chance(0.1) ? ["all", "any", "not"] : ["all", "any"]);
    return { [key]: key === "not" ? mostly([inner()], [[inner()]]) : some(inner) };
  };
  const request = (isNested) => ({
    ...maybe(0.5, () => ({ method: mostly(["GET", "post", "FETCH"], ["", 5, true, ["GET"]]) })),
    ...maybe(0.95, () => ({
      [isNested && chance(0.1) ? "PathRegex" : "pathRegex"]: mostly(["/a", "/a/.*", "("], ["", 1.5, {}]),
    })),
  });
  const bad = [99, 600, -1, 1.5, "500", 2 ** 32];
  const response = () => ({
    status: {
      ...maybe(0.8, () => ({ min: mostly([0, 100, 400, 500], [599, ...bad]) })),
      ...maybe(0.8, () => ({ max: mostly([0, 500, 599], [100, ...bad]) })),
    },
  });
  const route = () => ({
    name: mostly(["books", "GET /books/{id}"], ["", 404]),
    condition: tree(request, 0, false),
    ...maybe(0.5, () => ({ timeout: duration() })),
    ...maybe(0.3, () => ({ isRetryable: mostly([true, false], ["true", 1]) })),
    ...maybe(0.4, () => ({
      responseClasses: some(() => ({ condition: tree(response, 0, true), isFailure: chance(0.5) })),
    })),
  });
  const budget = () => ({
    retryRatio: mostly([0, 0.2, 1, 2000], [-0.1, "0.2", 1e39, -1e-50]),
    minRetriesPerSecond: mostly([0, 10, 2 ** 31 - 1], [-1, 0.5, 2 ** 31, 2 ** 32]),
    ttl: duration(),
  });
  const override = () => ({
    authority: "web.shop.svc.cluster.local:80",
    weight: mostly([1, 0, -1, "500m", "1e3", "1Ki", "0.5", ".5"], [0.5, "50%", "", "1e1.5", "1.", "1E"]),
  });
  const profile = {
    apiVersion: `linkerd.io/${pick(["v1alpha2", "v1alpha2", "v1alpha2", "v1alpha1"])}`,
    kind: "ServiceProfile",
    metadata: { name: mostly(["web.shop.svc.cluster.local", "web"], ["Web", "web_1", "web.", "*.shop"]) },
    ...maybe(0.98, () => ({
      spec: {
        ...maybe(0.95, () => ({ routes: some(route) })),
        ...maybe(0.4, () => ({ retryBudget: budget() })),
        ...maybe(0.3, () => ({ dstOverrides: some(override) })),
        ...maybe(0.02, () => ({ opaquePorts: pick([[], ["5432"], { 5432: {} }]) })),
      },
    })),
    ...maybe(0.01, () => ({ status: {} })),
  };
  return chance(1 / 3) ? mutated(profile, roll) : profile;
}
