import { Chalk, type ChalkInstance } from "chalk";
import { printable } from "../support/text.js";

export interface Terminal {
  color: boolean;
  /** Absent when output is not a terminal, and then no line is wrapped. */
  columns?: number;
}

export function paintFor({ color }: Terminal): ChalkInstance {
  return new Chalk({ level: color ? 1 : 0 });
}

/** A copy with every string, keys too, made safe for a terminal. Renderers start with this, so none can forget a field. */
export function sanitized<T>(value: T): T {
  if (typeof value === "string") return printable(value) as T;
  if (Array.isArray(value)) return value.map(sanitized) as T;
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [printable(key), sanitized(child)])) as T;
}

/** Breaks `text` at spaces to fit the terminal. Lines after the first are indented by `indent`, which the first already is. */
export function wrap(text: string, indent: number, { columns }: Terminal): string {
  if (!columns || columns - indent < 30) return text;
  const lines: string[] = [];
  for (const word of text.split(" ")) {
    const last = lines.at(-1);
    if (last !== undefined && indent + last.length + 1 + word.length <= columns)
      lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines.join(`\n${" ".repeat(indent)}`);
}
