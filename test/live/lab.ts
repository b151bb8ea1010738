import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { run } from "./run.js";

const STEP_TIMEOUT_MS = 6 * 60_000;

/** The call, as `lab scenario` prints it. `status` is a regex. */
export interface Call {
  namespace: string;
  from: string;
  method: string;
  url: string;
  headers: string[];
  status: string;
  /** The file that the user is trying to apply. */
  manifest?: string;
}

function locate(): string {
  const setting = process.env.MESHDX_LAB;
  if (!setting) {
    throw new Error("MESHDX_LAB is not set. Set it to the path of the `lab` script; see test/live/README.md.");
  }
  if (!existsSync(setting)) throw new Error(`MESHDX_LAB is ${setting}, which does not exist.`);
  return resolve(setting);
}

const script = locate();
export const labHome = dirname(script);

async function output(what: string, program: string, args: string[]): Promise<string> {
  const { exitCode, stdout, stderr } = await run(program, args, STEP_TIMEOUT_MS, { LAB_HOME: labHome });
  if (exitCode !== 0) throw new Error(`Could not ${what}: ${stderr.trim() || `exit code ${exitCode}`}`);
  return stdout;
}

/** Runs shell code with the lab's environment and its scenario helpers. */
export function shell(what: string, code: string, ...args: string[]): Promise<string> {
  const prelude = 'eval "$("$0" env)"; LAB_STATE=$(dirname "$KUBECONFIG"); source "$LAB_HOME/scenario.sh"';
  return output(what, "bash", ["-ec", `${prelude}; ${code}`, script, ...args]);
}

const CONTROL_PLANES = { linkerd: "-n linkerd deploy/linkerd-destination", istio: "-n istio-system deploy/istiod" };
export type Mesh = keyof typeof CONTROL_PLANES;

export interface Kubeconfigs {
  operator: string;
  tenant: string;
}

export async function connect(mesh: Mesh): Promise<Kubeconfigs> {
  const [operator = "", tenant = ""] = (
    await shell(
      `find ${mesh} in the lab. Run \`lab up && lab ${mesh}\`, with the same LAB_STATE and LAB_PORT`,
      `kubectl get ${CONTROL_PLANES[mesh]} --request-timeout=10s >/dev/null
       printf '%s\\n' "$OPERATOR_KUBECONFIG" "$TENANT_KUBECONFIG"`,
    )
  ).split("\n");
  return { operator, tenant };
}

export async function exists(object: string): Promise<boolean> {
  return (await shell(`look for ${object}`, "kubectl get --ignore-not-found -o name $1", object)) !== "";
}

/** The values that a scenario file gives to shell variables; those it leaves empty are absent. */
export async function readVariables<Name extends string>(
  file: string,
  names: readonly Name[],
): Promise<Partial<Record<Name, string>>> {
  const code = `load_scenario "$1"; printf '%s\\0' ${names.map((name) => `"$${name}"`).join(" ")}`;
  const values = (await shell(`read ${file}`, `unset ${names.join(" ")}; ${code}`, file)).split("\0");
  return Object.fromEntries(names.map((name, index) => [name, values[index]]).filter(([, value]) => value));
}

export async function cause(file: string): Promise<Call> {
  return JSON.parse(await output("cause the incident", script, ["scenario", file]));
}

export async function clear(file: string): Promise<void> {
  await output("clear the incident", script, ["clear", file]);
}

/** Makes the scenario's call once, and returns its outcome in the lab's terms. */
export async function send(file: string): Promise<string> {
  return (await shell("make the call", 'load_scenario "$1"; send', file)).trim();
}
