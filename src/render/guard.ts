import type { Signal } from "../diagnosis/report.js";
import { paintFor, sanitized, type Terminal } from "./style.js";
import { columns } from "./table.js";

const COLORS = { ok: "green", over: "yellow", breach: "red", unknown: "yellow" } as const;

export function signalTable(signals: readonly Signal[], terminal: Terminal): string[] {
  const paint = paintFor(terminal);
  const rows = sanitized(signals).map(({ name, value, limit, state }) => [
    name,
    value.slice(0, 44),
    limit,
    paint[COLORS[state]](state),
  ]);
  return columns([["SIGNAL", "NOW", "LIMIT", "STATE"], ...rows]);
}

export function signalLine(at: number, signals: readonly Signal[]): string {
  const parts = sanitized(signals).map(
    ({ name, value, state }) => `${name}: ${value}${state === "ok" ? "" : ` (${state})`}`,
  );
  return `${new Date(at).toISOString().replace(/\.\d+/, "")}  ${parts.join("; ")}`;
}

/** Takes back the last lines that were written to a terminal. */
export const erase = (lines: number): string => (lines > 0 ? `\x1b[${lines}A\x1b[J` : "");
