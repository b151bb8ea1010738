/** Each value that came before, as [its index, the first one's]. Undefined values do not count. */
export function repeats(values: readonly (string | undefined)[]): [number, number][] {
  const firsts = new Map<string, number>();
  return values.flatMap((value, index): [number, number][] => {
    if (value === undefined) return [];
    const first = firsts.get(value) ?? index;
    firsts.set(value, first);
    return first === index ? [] : [[index, first]];
  });
}
