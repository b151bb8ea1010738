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
