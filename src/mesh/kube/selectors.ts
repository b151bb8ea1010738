import type { LabelSelector, Labels } from "../../evidence/kube-objects.js";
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
