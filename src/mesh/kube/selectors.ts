import type { LabelSelector, Labels } from "../../evidence/kube-objects.js";
import { groupBy, indexedBy, onceFor } from "../../support/collections.js";
import { isSlipFor } from "../../support/nearest.js";

export function selects({ matchLabels = {}, matchExpressions = [] }: LabelSelector, labels: Labels): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values = [] }) => {
      const value = labels[key];
      if (operator === "Exists" || operator === "DoesNotExist")
        return (value !== undefined) === (operator === "Exists");
      return (value !== undefined && values.includes(value)) === (operator === "In");
    })
  );
}

export function selectorKeys({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string[] {
  return [...Object.keys(matchLabels), ...matchExpressions.map(({ key }) => key)];
}

export function formatLabels(labels: Labels): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join(",");
}

/** Whether the labels would match but for one mistyped key or value. */
export function missesBySlip(wanted: Labels, labels: Labels): boolean {
  const [miss, another] = Object.entries(wanted).filter(([key, value]) => labels[key] !== value);
  if (!miss || another) return false;
  const [key, value] = miss;
  const actual = labels[key];
  if (actual !== undefined) return isSlipFor(value, actual, [actual]);
  return Object.entries(labels).some(([other, otherValue]) => otherValue === value && isSlipFor(key, other, [other]));
}

const pairsOf = (labels: Labels = {}): string[] => Object.entries(labels).map((pair) => pair.join("="));

/** Finds the items whose labels a selector takes, without trying it on each. */
export function labelIndex<T>(labelsOf: (item: T) => Labels): (items: readonly T[], selector: LabelSelector) => T[] {
  const withPair = indexedBy((item: T) => pairsOf(labelsOf(item)));
  return (items, selector) =>
    pairsOf(selector.matchLabels)
      .map((pair): readonly T[] => withPair(items, pair))
      .reduce((fewest, next) => (next.length < fewest.length ? next : fewest), items)
      .filter((item) => selects(selector, labelsOf(item)));
}

/** The other way round: finds the items whose selectors take these labels, in the list's order. */
export function selectorIndex<T>(
  selectorOf: (item: T) => LabelSelector | undefined,
): (items: readonly T[], labels: Labels) => T[] {
  const indexOf = onceFor((items: readonly T[]) => {
    const entries = items.flatMap((item, place) => {
      const selector = selectorOf(item);
      return selector ? [{ item, place, selector, pairs: pairsOf(selector.matchLabels) }] : [];
    });
    const uses = groupBy(
      entries.flatMap(({ pairs }) => pairs),
      String,
    );
    const rarest = (pairs: string[]): string =>
      pairs.toSorted((a, b) => (uses.get(a)?.length ?? 0) - (uses.get(b)?.length ?? 0))[0] ?? "";
    return groupBy(entries, ({ pairs }) => rarest(pairs));
  });
  return (items, labels) =>
    ["", ...pairsOf(labels)]
      .flatMap((pair) => indexOf(items).get(pair) ?? [])
      .filter(({ selector }) => selects(selector, labels))
      .sort((a, b) => a.place - b.place)
      .map(({ item }) => item);
}
