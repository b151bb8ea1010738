import type { ChalkInstance } from "chalk";
import type { XdsType } from "../../evidence/envoy/resources.js";
import type { Served } from "../../evidence/envoy/subscription.js";
import type { Branch } from "../../inspect/xds/get-outline.js";
import { type Row, tableOf } from "../../inspect/xds/get-tables.js";
import { treeOf } from "../../inspect/xds/get-tree.js";
import { configOf } from "../../mesh/envoy/config.js";
import { printable } from "../../support/text.js";
import { paintFor, type Terminal } from "../style.js";
import { columns } from "../table.js";

/** One long name must not push every other row across the screen. */
const MOST_COLUMN_WIDTH = 80;

function aligned(rows: readonly Row[]): string[] {
  const cells = rows.map((row) => row.map((cell) => printable(String(cell ?? "")) || "-"));
  return columns(cells, MOST_COLUMN_WIDTH);
}

function treeLines(roots: readonly Branch[], paint: ChalkInstance): string[] {
  const lines: string[] = [];
  const draw = ({ label, details, isMissing, children }: Branch, lead: string, indent: string): void => {
    const said = printable(details.filter(Boolean).join(", "));
    const note = isMissing ? paint.red(`✗ ${said}`) : paint.dim(said);
    lines.push(`${lead}${printable(label)}${said && `  ${note}`}`);
    for (const [index, child] of children.entries()) {
      const isLast = index === children.length - 1;
      draw(child, `${indent}${isLast ? "└─ " : "├─ "}`, `${indent}${isLast ? "   " : "│  "}`);
    }
  };
  for (const root of roots) draw(root, "", "");
  return lines;
}

/** Blocks of lines: one type as a table, or without one the tree. */
export function servedBlocks(served: Served, type: XdsType | undefined, terminal: Terminal): string[][] {
  const paint = paintFor(terminal);
  const versions = Object.entries(served.versions).map(([each, version]) => `${each} ${version || "(none)"}`);
  const stamp = versions.length > 0 ? [paint.dim(printable(`Versions: ${versions.join(", ")}`))] : [];
  if (!type) {
    const { listeners, others } = treeOf(served);
    const unused =
      others.length > 0 ? [paint.bold("Clusters that no listener leads to"), ...treeLines(others, paint)] : [];
    return [treeLines(listeners, paint), unused, stamp];
  }
  const missing = served.missing
    .filter((each) => each.type === type && each.name !== "")
    .map(({ name, how }) => [name, how === "absent" || how === "made-up" ? "(does not exist)" : "(never came)"]);
  const rows = [...tableOf(type, configOf(served).all(type)), ...missing];
  return [rows.length > 1 ? aligned(rows) : [`No ${type.toUpperCase()} resources.`], stamp];
}
