import { execFile } from "node:child_process";

export interface Result {
  /** Null when a signal or the time limit ended the program. */
  exitCode: number | null;
  stdout: string;
  stderr: string;
  elapsedMs: number;
}

export function run(program: string, args: string[], timeoutMs: number, env: NodeJS.ProcessEnv = {}): Promise<Result> {
  const started = performance.now();
  const options = { env: { ...process.env, ...env }, timeout: timeoutMs, maxBuffer: 256 * 1024 * 1024 };
  return new Promise((resolve) => {
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      const exitCode = child.killed ? null : child.exitCode;
      const elapsedMs = Math.round(performance.now() - started);
      resolve({ exitCode, stdout, stderr: error?.syscall ? error.message : stderr, elapsedMs });
    });
  });
}
