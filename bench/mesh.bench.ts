import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Mesh } from "../test/live/lab.js";
import { openShop, type Shop } from "../test/live/shop.js";
import { largeNamespace, plantedFaults } from "./large-namespace.js";
import { compare, meshdx, type Step } from "./side-by-side.js";

/** What `istioctl analyze` exits with when it has found something. */
const FOUND_ISSUES = 79;

describe.each<Mesh>(["linkerd", "istio"])("%s", (mesh) => {
  let shop: Shop;
  /** The caller and the server, which are all the proxies that there are. */
  let ends: string[];
  beforeAll(async () => {
    shop = await openShop(mesh, "bench");
    await shop.sh("k delete deploy/web-v2 service/web-v2 --cascade=foreground; retry gives 200");
    ends = (await shop.sh("k get pods -o name")).replaceAll("pod/", "").split("\n");
  });
  afterAll(() => shop.close());

  const peer = (...args: string[]): Step => ({
    command: [mesh === "istio" ? "istioctl" : "linkerd", ...args, ...(args.includes("-A") ? [] : ["-n", shop.ns])],
  });
  const diagnose = () => [meshdx("diagnose", "http://web/", "--from", `pod/${ends[0]}`, "-n", shop.ns, "--timeout=2m")];
  const dumps = () => ends.map((pod) => peer("proxy-config", "all", pod, "-o", "json"));

  function byHand(): Step[] {
    if (mesh === "istio")
      return [peer("analyze"), ...ends.flatMap((pod) => [peer("proxy-status", pod), peer("proxy-config", "all", pod)])];
    return [
      { command: ["linkerd", "diagnostics", "profile", `web.${shop.ns}.svc.cluster.local:80`] },
      peer("diagnostics", "policy", "svc/web", "80"),
      peer("diagnostics", "policy", `pod/${ends[1]}`, "8080"),
      ...ends.map((pod) => peer("diagnostics", "proxy-metrics", `pod/${pod}`)),
    ];
  }

  test("one call", async () => {
    const endpoints = mesh === "linkerd" && {
      "linkerd diagnostics profile": byHand().slice(0, 1),
      "meshdx linkerd endpoints": [meshdx("linkerd", "endpoints", "svc/web:80", "-n", shop.ns)],
    };
    const work = { "the mesh's own commands": byHand(), "meshdx diagnose": diagnose(), ...endpoints };
    await compare(`One call on ${mesh}`, work, 15, shop.env);
  });

  test.each([
    [200, 0],
    [2000, 200],
  ])("among %d Services", async (size, present) => {
    const file = shop.file("large.yaml", JSON.stringify(largeNamespace(mesh, shop.ns, present, size, true)));
    await shop.sh(`k create -f ${file} >/dev/null; sleep ${size / 40 + 15}`);
    const { report } = await shop.judge(["check", "--timeout", "5m"]);
    const found = report.findings.map(({ rule, culprit }) => `${rule} ${culprit.name.split(".")[0]}`);
    const planted = plantedFaults(mesh).map(({ rule, index }) => `${rule} service-${index}`);
    expect.soft([found.sort(), report.unknowns]).toEqual([planted.sort(), []]);

    const ownDumps = mesh === "istio" && { "proxy-config all -o json, both ends": dumps() };
    await compare(`A call among ${size}, ${mesh}`, { ...ownDumps, "meshdx diagnose": diagnose() }, 7, shop.env);
    const check = { "meshdx check -A": [{ ...meshdx("check", "-A", "--mesh", mesh, "--timeout", "5m"), exitCode: 1 }] };
    const analyze = mesh === "istio" && {
      "analyze -A, and every proxy's config": [{ ...peer("analyze", "-A"), exitCode: FOUND_ISSUES }, ...dumps()],
    };
    await compare(`All of ${size}, ${mesh}`, { ...analyze, ...check }, 3, shop.env);
  });
});
