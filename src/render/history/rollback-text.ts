import type { Plan } from "../../change/history/plan.js";
import type { Choice } from "../../change/rollback.js";
import { fullName } from "../../mesh/kube/refs.js";
import { listOf, plural, printable } from "../../support/text.js";
import { toYaml } from "../data.js";

const MOST_PASSED_OVER = 10;

/** `printable` escapes all that YAML takes for a line's end, so no text can leave its comment. */
const comments = (lines: readonly string[]): string =>
  lines.map((line) => `${`# ${printable(line)}`.trimEnd()}\n`).join("");

export const section = (title: string, lines: readonly string[]): string[] =>
  lines.length === 0 ? [] : ["", title, ...lines.map((line) => `  ${line}`)];

function stepsOf({ commands, byHand }: Plan): string[] {
  return [
    ...section(
      "Run these, which an apply cannot do:",
      commands.flatMap(({ ref, why, command }) => [`${fullName(ref)}: ${why}`, `  ${command}`]),
    ),
    ...section(
      "Not restored:",
      byHand.map(({ what, why }) => `${what}: ${why}.`),
    ),
  ];
}

/** YAML for `kubectl apply`, or outside a mesh for `xds lint`. All else is in comments. */
export function rollbackText({ target, why, passedOver, plan }: Choice): string {
  const passed = passedOver.slice(0, MOST_PASSED_OVER).map((each) => `${each.id}: ${each.why}.`);
  if (passedOver.length > passed.length) passed.push(`and ${passedOver.length - passed.length} more`);
  const head = comments([
    ...(target ? [`Version ${target.id} of ${target.scope}, recorded ${target.recordedAt} by ${target.by}.`] : []),
    ...(target?.note ? [`Its note: ${target.note}`] : []),
    why,
    ...section("Passed over:", passed),
    ...(plan ? [...stepsOf(plan), ...section("Left alone:", plan.notes)] : []),
  ]);
  const documents = [
    ...(plan?.manifests ?? []).map(toYaml),
    ...(plan?.served ?? []).map(
      ({ envoys, resources }) => comments([`To be served to ${listOf(envoys, 20)}.`]) + toYaml({ resources }),
    ),
  ];
  return [head, ...documents].join("---\n");
}

/** For standard error, since a pipe into kubectl swallows the comments. */
export function remainderText({ target, why, plan }: Choice): string {
  const printed = plan?.served.length ? "the resources to serve" : plural(plan?.manifests.length ?? 0, "manifest");
  const lines = target && plan ? [`Printed ${printed} for version ${target.id}. ${why}`, ...stepsOf(plan)] : [why];
  return `meshdx: ${lines.map(printable).join("\n")}\n`;
}
