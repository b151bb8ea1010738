import type { RE2JS } from "re2js";
import type { Config } from "../config.js";

/** The instructions of re2js that matter here. */
const OP = { branch: 1, capture: 3, class: 8, one: 9, any: 10, anyButNewline: 11 };
const OVERHEAD = 4;
const [USUAL_LIMIT, ISTIO_LIMIT] = [100, 32_768];

/** Envoy's RE2 reads bytes, takes one instruction for each range of a class, and folds A-Z into a-z. */
function rangesIn(bounds: ArrayLike<number>): number {
  const ranges = Array.from({ length: Math.ceil(bounds.length / 2) }, (_, index) => ({
    from: bounds[2 * index] ?? 0,
    to: bounds[2 * index + 1] ?? 0,
  }));
  const isFolded = ({ from, to }: (typeof ranges)[number]): boolean =>
    from >= 65 && to <= 90 && ranges.some((lower) => lower.from <= from + 32 && lower.to >= to + 32);
  return Math.max(1, ranges.filter((range) => range.from < 256 && !isFolded(range)).length);
}

/** Bounds for the size of the program that Envoy compiles. A branch costs it nothing, or one instruction. */
export function programSize(pattern: string, regex: RE2JS): { least: number; likely: number } {
  const program = regex.re2().prog.inst as { op: number; runes: ArrayLike<number> }[];
  // Text after a leading ^ is matched outside the program.
  const [anchored = ""] = /^\^(?:[^\\.*+?()[{|$]|\\\W)*/.exec(pattern) ?? [];
  let [least, branches] = [OVERHEAD - anchored.length, 0];
  for (const { op, runes } of program) {
    if (op === OP.branch) branches++;
    else if (op === OP.class || op === OP.anyButNewline) least += rangesIn(runes);
    else if (op === OP.one || op === OP.any || op === OP.capture) least++;
  }
  return { least, likely: least + branches };
}

function settingIn(layer: unknown, key: string[]): unknown {
  if (key.length === 0) return layer;
  if (typeof layer !== "object" || layer === null) return undefined;
  // A key's dots may be written as nesting.
  const values = key.map((_, index) =>
    settingIn((layer as Record<string, unknown>)[key.slice(0, index + 1).join(".")], key.slice(index + 1)),
  );
  return values.find((value) => value !== undefined);
}

/** Certain only where the bootstrap holds the whole runtime. */
export function programSizeLimit(config: Config): { limit: number; isCertain: boolean } {
  const { bootstrap, resources } = config.set;
  if (!bootstrap) {
    const isIstio = resources.some(({ name }) => /^((in|out)bound\||virtual(In|Out)bound$)/.test(name));
    return { limit: isIstio ? ISTIO_LIMIT : USUAL_LIMIT, isCertain: false };
  }
  const layers = bootstrap.layered_runtime?.layers ?? [];
  const settings = layers.map(({ static_layer }) =>
    settingIn(static_layer, ["re2", "max_program_size", "error_level"]),
  );
  return {
    limit: Number(settings.findLast((value) => Number(value) > 0) ?? USUAL_LIMIT),
    isCertain: !layers.some(({ disk_layer, rtds_layer }) => disk_layer || rtds_layer),
  };
}
