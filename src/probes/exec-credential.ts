import { spawn } from "node:child_process";
import { once } from "node:events";
import { json } from "node:stream/consumers";
import { CannotTellError, codeOf } from "../support/errors.js";
import type { ClusterEntry, Environment, ExecEntry } from "./kubeconfig.js";

export interface ExecCredential {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
}

/**
 * Runs a kubeconfig's credential plugin. The client library's runner cannot be stopped at a deadline, hides the
 * plugin's login prompts, and does not pass KUBERNETES_EXEC_INFO.
 */
export async function runCredentialPlugin(
  exec: ExecEntry,
  cluster: ClusterEntry,
  env: Environment,
  signal: AbortSignal,
): Promise<ExecCredential> {
  const spec = { interactive: false, cluster: exec.provideClusterInfo ? cluster : undefined };
  const plugin = spawn(exec.command, exec.args ?? [], {
    env: {
      ...env,
      ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec }),
    },
    stdio: ["ignore", "pipe", "inherit"],
    signal,
    killSignal: "SIGKILL",
  });
  const failure = (what: string): CannotTellError =>
    new CannotTellError(
      `The credential plugin ${exec.command} ${what}.`,
      "Log in again, and check with: kubectl auth whoami",
    );
  // A parse error would quote the output, which may hold a token.
  const output = json(plugin.stdout).catch(() => undefined);
  const [exitCode, killedBy] = await once(plugin, "close").catch((error: unknown) => {
    plugin.stdout.destroy();
    throw failure(signal.aborted ? "did not finish in time" : `could not be run (${codeOf(error)})`);
  });
  if (exitCode !== 0) throw failure(`exited with ${exitCode ?? killedBy}`);
  const credential = ((await output) as { status?: ExecCredential } | undefined)?.status;
  if (!credential?.token && !(credential?.clientCertificateData && credential.clientKeyData))
    throw failure("printed no ExecCredential with a token or a certificate");
  return credential;
}
