import { describe, expect, onTestFinished, test } from "vitest";
import { check } from "./checks.js";
import { connect, type Mesh, shell } from "./lab.js";

const clean = ({ result, report, problems }) => ({
  exitCode: result.exitCode,
  findings: report.findings.map(({ rule, message }) => `${rule}: ${message}`),
  unknowns: report.unknowns,
  problems,
});
const CLEAN = { exitCode: 0, findings: [], unknowns: [], problems: [] };

/** Shell code for a namespace of the mesh, with one caller and one Service. It is deleted when the test ends. */
async function namespaceOf(mesh: Mesh, name: string) {
  const ns = `${mesh}-${name}`;
  const inside = (what: string, code: string) => shell(what, `mesh=${mesh} ns=${ns}; ${code}`);
  onTestFinished(async () => void (await inside("clear up", 'kubectl delete namespace "$ns"')), 10 * 60_000);
  await inside(
    "make the namespace",
    'namespace "$ns"; workload client client; workload web web; service web "app: web"; ready',
  );
  return { ns, inside };
}

describe.each<Mesh>(["linkerd", "istio"])("%s", async (mesh) => {
  const { operator, tenant } = await connect(mesh);

  test("a fresh install has no finding", async () => {
    expect(clean(await check(["-A", "--mesh", mesh], operator))).toEqual(CLEAN);
  });

  test("a tenant is told what was not seen", async () => {
    const { ns } = await namespaceOf(mesh, "tenant");
    const run = await check(["-A", "-n", ns], tenant);
    expect(clean(run)).toEqual(CLEAN);
    expect(run.report.notChecked.map(({ what }) => what)).toEqual(
      expect.arrayContaining(["other-namespaces", "control-plane"]),
    );
  });

  test("there is no finding throughout a rolling restart of both ends", async () => {
    const { ns, inside } = await namespaceOf(mesh, "rolling");
    await inside(
      "start the restart",
      `k patch deploy/web -p '{"spec": {"replicas": 3, "template": {"spec": {"terminationGracePeriodSeconds": 4,
         "containers": [{"name": "app", "lifecycle": {"preStop": {"sleep": {"seconds": 2}}}}]}}}}'
       ready; from=deploy/client keep_calling http://web/
       k patch deploy/web -p '{"spec": {"minReadySeconds": 8}}'; k patch deploy/client -p '{"spec": {"minReadySeconds": 25}}'
       k rollout restart deploy`,
    );
    const isRolling = async () => (await inside("ask", "k rollout status deploy --watch=false")).includes("Waiting");
    const runs = [];
    do runs.push(clean(await check(["-n", ns], operator)));
    while (await isRolling());
    runs.push(clean(await check(["-n", ns], operator)));
    expect(runs.length).toBeGreaterThan(3);
    expect(runs).toEqual(runs.map(() => CLEAN));
  });
});
