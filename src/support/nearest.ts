/** Edits needed to turn one word into the other; swapping two neighbours counts as one. */
export function editDistance(a: string, b: string): number {
  let twoBack: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        (previous[j] ?? Infinity) + 1,
        (row[j - 1] ?? Infinity) + 1,
        (previous[j - 1] ?? Infinity) + (a[i - 1] === b[j - 1] ? 0 : 1),
        swapped ? (twoBack[j - 2] ?? Infinity) + 1 : Infinity,
      );
    }
    [twoBack, previous] = [previous, row];
  }
  return previous[b.length] ?? 0;
}

const toleranceFor = (name: string): number => Math.max(1, Math.min(3, Math.floor(name.length / 3)));

/** The candidates that `name` is most plausibly a slip for: all that tie for closest, or none. */
export function nearestAll(name: string, candidates: Iterable<string>): string[] {
  const tolerance = toleranceFor(name);
  const scored = [...new Set(candidates)].sort().map((candidate) => {
    const extendsOther = candidate.startsWith(`${name}-`) || name.startsWith(`${candidate}-`);
    const distance = editDistance(name.toLowerCase(), candidate.toLowerCase());
    return { candidate, distance: extendsOther ? Math.min(distance, tolerance + 0.5) : distance };
  });
  const best = Math.min(tolerance + 0.5, ...scored.map(({ distance }) => distance));
  return scored.filter(({ distance }) => distance === best).map(({ candidate }) => candidate);
}

export function nearest(name: string, candidates: Iterable<string>): string | undefined {
  return nearestAll(name, candidates)[0];
}

/** A sentence for a help line, with a trailing space; empty when nothing is close. */
export function suggestion(name: string, candidates: Iterable<string>): string {
  const closest = nearestAll(name, candidates).slice(0, 3);
  return closest.length === 0 ? "" : `The closest name is ${closest.join(" or ")}. `;
}

/**
 * Whether `written`, which is none of `existing`, is a typing slip for `name`. A finding rests on this, so it is
 * stricter than a suggestion: web-old and web-v3 are other things than web and web-v2.
 */
export function isSlipFor(written: string, name: string, existing: readonly string[]): boolean {
  const withoutDigits = (text: string): string => text.replace(/\d+/g, "0");
  const most = Math.min(2, toleranceFor(written));
  if (Math.abs(written.length - name.length) > most || withoutDigits(written) === withoutDigits(name)) return false;
  return (
    editDistance(written, name) <= most && !existing.includes(written) && nearestAll(written, existing).includes(name)
  );
}

/** Whether two edits could turn one into the other. It is far cheaper than the distance, and rules out most names. */
function mayBeClose(a: string, b: string): boolean {
  if (Math.abs(a.length - b.length) > 2) return false;
  let [start, end] = [0, 0];
  const shorter = Math.min(a.length, b.length);
  while (start < shorter && a[start] === b[start]) start++;
  while (end < shorter - start && a[a.length - 1 - end] === b[b.length - 1 - end]) end++;
  const [x, y] = [a.slice(start, a.length - end), b.slice(start, b.length - end)];
  // What is left differs at both ends, so with two edits all between them is alike.
  return x.length < 5 || y.length < 5 ? editDistance(x, y) <= 2 : y.includes(x.slice(2, -2));
}

/** The one of many names that `written`, which is none of them, is a typing slip for. */
export function slipAmong(written: string, existing: readonly string[]): string | undefined {
  const close = existing.filter((name) => mayBeClose(written, name));
  return nearestAll(written, close).find((name) => isSlipFor(written, name, close));
}
