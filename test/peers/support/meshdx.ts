import { join } from "node:path";
import { run } from "../../live/run.js";
import { startChild } from "./child.js";
import { ROOT } from "./paths.js";

const BIN = join(ROOT, "bin/meshdx.js");

/** Runs the built command to its end. */
export const meshdx = (...args: string[]) => run(process.execPath, [BIN, ...args], 100_000);

/** Starts the built command, for `--watch` or to write to its stdin. */
export const startMeshdx = (...args: string[]) => startChild(process.execPath, [BIN, ...args]);
