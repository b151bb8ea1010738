import { dirname } from "node:path";
import { Command, CommanderError } from "commander";
import manifest from "../package.json" with { type: "json" };
import { addCompletion, COMPLETE, completionOf } from "./cli/completion.js";
import { addJudgingCommands } from "./cli/judging.js";
import { addLinkerdCommands } from "./cli/linkerd.js";
import { EXIT_CODES, examples, type Run } from "./cli/options.js";
import { addXdsCommands } from "./cli/xds.js";
import { type Host, Interrupted, READER_LEFT } from "./commands/host.js";
import { codeOf, EXIT, messageOf, UserFacingError } from "./support/errors.js";
import { printable } from "./support/text.js";

const SIGNAL_EXITS = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 } as const;
/** How long an interrupted command may take to print its last words. */
const GRACE_MS = 1500;

const { env, stdout, stderr } = process;
const interrupt = new AbortController();
let exitCode: number = EXIT.healthy;
let interruptedExit: number = EXIT.unknown;

const written = (stream: NodeJS.WriteStream, text: string): Promise<void> =>
  new Promise((resolve) => stream.write(text, () => resolve()));

const host: Host = {
  env,
  out: (text) => written(stdout, text),
  err: (text) => void stderr.write(text),
  progress: (text) => void (stderr.isTTY && env.TERM !== "dumb" && stderr.write(`\r\x1b[K${text}`)),
  terminal: {
    color: stdout.isTTY === true && !env.NO_COLOR && env.TERM !== "dumb",
    columns: stdout.isTTY ? stdout.columns : undefined,
  },
  interrupt: interrupt.signal,
  startedAt: performance.timeOrigin,
  root: dirname(import.meta.dirname),
};

function complain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.healthy : EXIT.usage;
  if (error instanceof Interrupted) return interruptedExit;
  const known = error instanceof UserFacingError ? error : undefined;
  const help = known ? known.help : "This is a bug in meshdx. Please report it, with the command that you ran.";
  host.err(`meshdx: ${printable(messageOf(error))}\n${help ? `  ${printable(help)}\n` : ""}`);
  return known?.exitCode ?? EXIT.unknown;
}

const run: Run = async (action) => {
  exitCode = await action(host);
};

for (const [signal, code] of Object.entries(SIGNAL_EXITS)) {
  process.once(signal, () => {
    interruptedExit = code;
    interrupt.abort();
    setTimeout(() => process.exit(code), GRACE_MS);
  });
}

let outputLost = false;
stdout.on("error", (error) => {
  // A reader such as head may leave early, which ends a stream and changes no verdict.
  if (codeOf(error) !== "EPIPE" && !outputLost) host.err(`meshdx: Cannot write the output: ${codeOf(error)}.\n`);
  outputLost ||= codeOf(error) !== "EPIPE";
  interrupt.abort(READER_LEFT);
});
stderr.on("error", () => {});
// Node would exit with 1, which here means "unhealthy".
process.on("uncaughtException", (error) => {
  interrupt.abort();
  process.exit(complain(error));
});

const program = new Command("meshdx")
  .description("Names the cause of a failing call on a service mesh, and the object to edit.")
  .version(manifest.version)
  .exitOverride()
  .showHelpAfterError("Add --help for usage and examples.")
  // An unknown flag or command is echoed, and what follows its name could be a credential.
  .configureOutput({
    outputError: (text, write) =>
      write(
        text
          .replace(/(unknown option '(?:--[\w-]*|-.)|unknown command '[\w-]*).*'/s, "$1'")
          .split("\n")
          .map(printable)
          .join("\n"),
      ),
  })
  .addHelpText(
    "after",
    `${examples("meshdx demo", "meshdx diagnose http://web/books --from deploy/client -n shop --status 503")}\n\n${EXIT_CODES}`,
  );
addJudgingCommands(program, run);
addLinkerdCommands(program, run);
addXdsCommands(program, run);
addCompletion(program, run);

const ruleIds = async (): Promise<string[]> =>
  (await import("./commands/explain.js")).catalogueOf(host).map(({ id }) => id);

async function main(): Promise<void> {
  try {
    const [first, ...words] = process.argv.slice(2);
    await (first === COMPLETE ? host.out(await completionOf(program, words, ruleIds)) : program.parseAsync());
  } catch (error) {
    exitCode = complain(error);
  }
  // Exiting outright means that a stuck DNS lookup cannot hold the process past its deadline.
  await Promise.all([written(stdout, ""), written(stderr, "")]);
  process.exit(outputLost ? EXIT.usage : exitCode);
}

void main();
