import type { ChalkInstance } from "chalk";
import type { CallPath, PathLeg, PathRoute, PathState } from "../diagnosis/report.js";
import { percent } from "../support/text.js";
import { columns } from "./table.js";

function marked(text: string, state: PathState, paint: ChalkInstance): string {
  return state === "ok" ? text : state === "broken" ? paint.red(`✗ ${text}`) : paint.yellow(`? ${text}`);
}

/** Hangs blocks of lines off the end of `stem`. */
function fork(stem: string, branches: readonly string[][]): string[] {
  const gap = " ".repeat(stem.length);
  if (branches.length === 1)
    return (branches[0] ?? []).map((line, index) => (index === 0 ? `${stem} ─ ${line}` : `${gap}   ${line}`));
  return branches.flatMap((lines, branch) => {
    const isLast = branch === branches.length - 1;
    const joint = branch === 0 ? `${stem} ─┬─ ` : `${gap}  ${isLast ? "└" : "├"}─ `;
    return lines.map((line, index) => (index === 0 ? joint : `${gap}  ${isLast ? " " : "│"}  `) + line);
  });
}

function legCells(
  { share, backend, endpoints, policy, state }: PathLeg,
  isSplit: boolean,
  paint: ChalkInstance,
): string[] {
  const rest = policy === undefined ? [marked(endpoints, state, paint), ""] : [endpoints, marked(policy, state, paint)];
  return [...(isSplit ? [percent(share)] : []), backend, ...rest];
}

function routeLines({ route, legs, outcome = "", state }: PathRoute, paint: ChalkInstance): string[] {
  if (legs.length === 0) return [`${route}  ${marked(outcome, state, paint)}`];
  const rows = columns(legs.map((leg) => legCells(leg, legs.length > 1, paint)));
  return fork(
    route,
    rows.map((row) => [row]),
  );
}

/** With `showTarget`, several paths can be told apart. */
export function pathLines({ caller, target, routes }: CallPath, showTarget: boolean, paint: ChalkInstance): string[] {
  return fork(
    showTarget ? `${caller} → ${target}` : caller,
    routes.map((route) => routeLines(route, paint)),
  );
}
