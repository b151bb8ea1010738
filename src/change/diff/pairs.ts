import { unique } from "../../support/collections.js";
import { ANY_KIND, type Side } from "./side.js";

/** One holder's name on each side that has it. */
export type Pair = [a: string | undefined, b: string | undefined];

const namesIn = ({ content }: Side): string[] =>
  unique([...Object.keys(content.holders), ...Object.keys(content.unread ?? {})]).sort();

function isSameWorkload(a: string, b: string): boolean {
  const [[aKind, aName], [bKind, bName]] = [a.split(" "), b.split(" ")];
  return aName === bName && [aKind, bKind].includes(ANY_KIND) && ![aKind, bKind].includes("Service");
}

const isOneProxy = ({ type }: Side): boolean => type === "live" || type === "file";

export function pairsOf(a: Side, b: Side): Pair[] {
  const [left, right] = [namesIn(a), namesIn(b)];
  if (left.length === 1 && right.length === 1) return [[left[0], right[0]]];
  const open = new Set(right);
  const pairs = left.map((name): Pair => {
    const match = open.has(name) ? name : [...open].find((other) => isSameWorkload(name, other));
    if (match !== undefined) open.delete(match);
    return [name, match];
  });
  const all = [...pairs, ...[...open].map((name): Pair => [undefined, name])];
  // The question was about that proxy, so the rest of the other side is beside the point.
  return all.filter(([first, second]) => (first || !isOneProxy(a)) && (second || !isOneProxy(b)));
}
