import type { Recording } from "../../evidence/recording.js";
import { type ExitCode, UsageError } from "../../support/errors.js";
import type { Host } from "../host.js";
import type { ReportFlags } from "../reporting.js";

export type ViewFormat = "text" | "json" | "yaml";

/** Checks the recording's question, then prints what the command printed. `name` is the file, for messages. */
export type Replay = (recording: Recording<unknown>, name: string, output: ViewFormat, host: Host) => Promise<ExitCode>;

/** By the `command` that a recording holds. */
const REPLAYS = new Map<string, () => Promise<Replay>>([
  // One line a command, each loaded on demand.
  ["linkerd endpoints", async () => (await import("./view.js")).replayOf("endpoints")],
  ["linkerd profile", async () => (await import("./view.js")).replayOf("profile")],
  ["linkerd policy", async () => (await import("./view.js")).replayOf("policy")],
  ["linkerd identity", async () => (await import("./identity.js")).replayIdentity],
  ["linkerd tap", async () => (await import("./tap-replay.js")).replayTap],
]);

/** Undefined when no `meshdx linkerd` command made this recording. */
export async function replayLinkerd(
  recording: Recording<unknown>,
  name: string,
  { output, ignore, ignoreFile, allowUnknown, failOn }: ReportFlags,
  host: Host,
): Promise<ExitCode | undefined> {
  const load = REPLAYS.get(recording.command);
  if (!load) return undefined;
  const origin = `${name} is a recording of meshdx ${recording.command}`;
  if (output === "junit" || output === "markdown" || output === "sarif")
    throw new UsageError(`${origin}, which has no ${output} output.`, "Use -o text, json or yaml.");
  if (ignore || ignoreFile || allowUnknown || failOn !== "error")
    throw new UsageError(
      `${origin}, which takes no --ignore, --ignore-file, --allow-unknown or --fail-on.`,
      "Leave the flag out.",
    );
  return (await load())(recording, name, output, host);
}
