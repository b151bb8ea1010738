import type { Terminal } from "../render/style.js";

/** All that a command may know of the process that runs it. */
export interface Host {
  env: Readonly<Record<string, string | undefined>>;
  /** Results. Resolves once written, so that a slow reader slows a stream down. */
  out(text: string): Promise<void>;
  /** Errors and remarks. */
  err(text: string): void;
  /** A line that the next one replaces; "" clears it. Shown only on a terminal. */
  progress(text: string): void;
  terminal: Terminal;
  /** Aborts on Ctrl-C or SIGTERM, and when the reader of the results has gone. */
  interrupt: AbortSignal;
  /** Unix milliseconds. A deadline counts from here. */
  startedAt: number;
  /** The folder that holds package.json. */
  root: string;
}

/** Thrown by a command that was interrupted before it had a result. */
export class Interrupted extends Error {}

/** The reason of `Host.interrupt` when nothing more can be written to the results. */
export const READER_LEFT = "reader-left";
