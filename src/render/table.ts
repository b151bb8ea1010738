import { stripVTControlCharacters } from "node:util";
import stringWidth from "string-width";

/** Measuring emoji and wide characters costs more than all the rest of a table, and few cells have any. */
function widthOf(cell: string): number {
  const plain = stripVTControlCharacters(cell);
  return /^[ -~]*$/.test(plain) ? plain.length : stringWidth(plain);
}

/**
 * Aligned columns without borders, as kubectl prints them. A cell is one line, and may hold colour.
 * cli-table3 takes time by the square of the rows, and there can be a hundred thousand.
 */
export function columns(rows: readonly (readonly string[])[], mostWidth = Infinity): string[] {
  const measured = rows.map((row) => row.map((cell) => ({ cell, width: widthOf(cell) })));
  const widths: number[] = [];
  for (const row of measured)
    for (const [index, { width }] of row.entries())
      widths[index] = Math.max(widths[index] ?? 0, Math.min(width, mostWidth));
  return measured.map((row) =>
    row
      .map(({ cell, width }, index) => cell + " ".repeat(Math.max(0, (widths[index] ?? 0) - width)))
      .join("  ")
      .trimEnd(),
  );
}
