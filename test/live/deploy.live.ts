import { readdirSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { project } from "./diagnoses.js";
import { openShop, type Shop, sendTo } from "./shop.js";

// deploy/ as it is, but for the image: the lab has no registry, so it wraps the same files itself.

let shops: Shop[];
const deploy = (verb: string, file: string) =>
  `sed 's|image: .*|image: lab.local/meshdx:1|' ${project}/deploy/${file} | kubectl ${verb} -f - >/dev/null`;

beforeAll(async () => {
  shops = await Promise.all([openShop("linkerd", "deploy"), openShop("istio", "deploy")]);
  const files = ["bin", "dist"]
    .flatMap((folder) => readdirSync(`${project}/${folder}`).map((name) => `${folder}/${name}`))
    .filter((file) => file !== "dist/demo")
    .map((file) => `${project}/${file}:/opt/package/${file}`);
  await shops[0].sh(`python3 "$LAB_HOME/image.py" lab.local/meshdx:1 "node /opt/package/bin/meshdx.js" \
      ${process.execPath}:/usr/bin/node ${files.join(" ")} |
    nsenter -t "$(pgrep -P "$(<"$LAB_STATE/pid")")" -m -n -p ctr -n k8s.io images import - >/dev/null
    ${deploy("apply", "role.yaml")}`);
}, 300_000);

afterAll(async () => {
  await shops[0].sh(`${deploy("delete", "job.yaml")}; ${deploy("delete", "role.yaml")}`);
  await Promise.all(shops.map((shop) => shop.close()));
}, 300_000);

const runJob = () =>
  shops[0].sh(`ns=meshdx; k delete job check --ignore-not-found --cascade=foreground >/dev/null; ${deploy("apply", "job.yaml")}
    k wait job/check --for=jsonpath='{.status.conditions[0].status}'=True --timeout=3m >/dev/null
    k logs job/check; k get pods -o jsonpath='exit {.items[0].status.containerStatuses[0].state.terminated.exitCode}'`);

test("the Job passes on healthy meshes, and the role hides nothing from it", async () => {
  const log = await runJob();
  expect(log).toMatch(/linkerd.*istio|istio.*linkerd/is);
  expect(log).toContain("0 errors, 0 warnings, 0 unknowns.");
  expect(log).not.toMatch(/may not|no rights|forbidden|not checked/i);
  expect(log).toMatch(/\nhealthy.*\nexit 0$/);
});

test("with a fault on each mesh it fails, and names both", async () => {
  for (const [index, mesh] of (["linkerd", "istio"] as const).entries())
    await shops[index].kubectl("apply", "-f", shops[index].file("route.yaml", sendTo(mesh, "web-v3")));
  const log = await runJob();
  for (const text of ["HTTPRoute linkerd-deploy/web", "VirtualService istio-deploy/web", "exit 1"])
    expect(log).toContain(text);
});

test("as a plugin of kubectl, the role gives the same answers as an administrator's rights", async () => {
  for (const shop of shops)
    for (const command of [
      "diagnose http://web/ --from deploy/client --status 503",
      "check",
      `gate -f ${shop.folder}/route.yaml`,
    ]) {
      const ask = (as: string) =>
        shop.sh(`ln -sf ${project}/bin/meshdx.js ${shop.folder}/kubectl-meshdx
          PATH=${shop.folder}:$PATH kubectl meshdx ${command} -n $ns ${as} --timeout 60s -o json |
            jq -c '[.verdict, [.findings[].rule], .unknowns, .notChecked]'`);
      const limited = await ask("--as system:serviceaccount:meshdx:meshdx");
      expect(limited).toContain("unhealthy");
      expect(limited).toBe(await ask(""));
    }
});
