import { spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { meshdx } from "./diagnoses.js";
import { parseReport } from "./judge.js";
import { connect, labHome, type Mesh, shell } from "./lab.js";
import { run } from "./run.js";

const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));
const HELPERS = { linkerd: ["helpers.sh", "control-plane.sh"], istio: ["istiod.sh"] };

/** The lab's usual namespace, kept for many changes: deploy/client, and Service web over web-v1 and web-v2. */
export async function openShop(mesh: Mesh, name: string) {
  const ns = `${mesh}-${name}`;
  const { operator, tenant } = await connect(mesh);
  const folder = mkdtempSync(join(tmpdir(), "meshdx-live-"));
  const helpers = HELPERS[mesh].map((file) => `source ${here(`scenarios/${file}`)}`).join("; ");
  const prelude = `mesh=${mesh} ns=${ns} from=deploy/client method=GET url=http://web/ headers=()
    cmd_exec() { "$0" exec "$@"; }
    retry() { for _ in $(seq 240); do "$@" >/dev/null 2>&1 && return; sleep 0.5; done; false; }; ${helpers}`;
  const sh = async (code: string) => (await shell(`run ${code.slice(0, 60)}`, `${prelude}; ${code}`)).trim();
  await sh('kubectl delete namespace "$ns" --ignore-not-found; namespace "$ns"; shop; ready');
  const [admin = "", path = ""] = (await sh('echo "$KUBECONFIG"; echo "$PATH"')).split("\n");
  const env = { PATH: path, KUBECONFIG: admin, LAB_HOME: labHome };

  /** Objects are flow YAML, one a line. */
  function file(label: string, ...objects: string[]): string {
    writeFileSync(join(folder, label), objects.map((object) => `---\n${object}\n`).join(""));
    return join(folder, label);
  }

  async function kubectl(...args: string[]) {
    const { exitCode, stderr } = await run("kubectl", ["-n", ns, ...args], 60_000, env);
    if (exitCode !== 0) throw new Error(stderr);
  }

  async function ask(args: string[], kubeconfig = operator) {
    const settings = { KUBECONFIG: kubeconfig, MESHDX_STORE: join(folder, "history") };
    const result = await run(process.execPath, [meshdx, ...args], 10 * 60_000, settings);
    return { ...result, endedAt: Date.now() };
  }

  /** `found` has each error and unknown. */
  async function judge(args: string[], kubeconfig = operator) {
    const result = await ask([...args, "-n", ns, "-o", "json"], kubeconfig);
    const report = parseReport(result.stdout);
    if (!report) throw new Error(`${args[0]} gave no report: ${result.stderr}`);
    const found = [
      ...report.findings
        .filter(({ severity }) => severity === "error")
        .map(({ rule, culprit }) => `${rule} ${culprit.kind}/${culprit.name.split(".")[0]}`),
      ...report.unknowns.map(({ what, why }) => `unknown ${what}: ${why}`),
    ];
    return { ...result, report, found };
  }

  /** Calls web from the client without pause, and notes each time that the answer changes. */
  function watchCalls() {
    const script = readFileSync(here("scenarios/caller.cjs"), "utf8");
    const child = spawn("kubectl", ["-n", ns, "exec", "-i", "deploy/client", "-c", "app", "--", "node", "-e", script], {
      env,
    });
    const changes: { answer: string; lastOldAt: number; firstNewAt: number }[] = [];
    createInterface(child.stdout).on("line", (line) => changes.push(JSON.parse(line)));
    return { changes, stop: () => void child.stdin.end() };
  }

  async function close() {
    rmSync(folder, { recursive: true });
    await sh('kubectl delete namespace -l "lab/scenario=$ns"');
  }
  return { ns, env, admin, tenant, folder, sh, file, kubectl, ask, judge, watchCalls, close };
}

export type Shop = Awaited<ReturnType<typeof openShop>>;

const object = (apiVersion: string) => (kind: string, name: string, spec: string) =>
  `{apiVersion: ${apiVersion}, kind: ${kind}, metadata: {name: ${name}}, spec: {${spec}}}`;
export const networking = object("networking.istio.io/v1alpha3");
export const security = object("security.istio.io/v1");
export const policy = (kind: string, name: string, spec: string) =>
  object(`policy.linkerd.io/${kind === "Server" ? "v1beta3" : "v1alpha1"}`)(kind, name, spec);
export const profile = (name: string, spec: string) => object("linkerd.io/v1alpha2")("ServiceProfile", name, spec);
export const route = (parent: string, rules: string) =>
  object("gateway.networking.k8s.io/v1")("HTTPRoute", "web", `parentRefs: [{${parent}}], rules: [${rules}]`);
export const WEB = "group: core, kind: Service, name: web, port: 80";

/** Sends all of web's calls to one Service. */
export const sendTo = (mesh: Mesh, backend: string) =>
  mesh === "linkerd"
    ? route(WEB, `{backendRefs: [{name: ${backend}, port: 80}], timeouts: {request: 3s}}`)
    : networking(
        "VirtualService",
        "web",
        `hosts: [web], http: [{timeout: 3s, route: [{destination: {host: ${backend}}}]}]`,
      );
