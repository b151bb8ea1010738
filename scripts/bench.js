// Times the built meshdx beside Linkerd's own CLI, against the cluster in KUBECONFIG. `linkerd` comes from PATH.
import { compare, meshdx } from "./bench/side-by-side.js";

const [namespace, service, rounds = "20"] = process.argv.slice(2);
const [, name, port] = /^([a-z0-9-]+):(\d+)$/.exec(service ?? "") ?? [];
if (!name || !/^[1-9]\d*$/.test(rounds)) {
  console.error("Name a healthy Service: node scripts/bench.js NAMESPACE SERVICE:PORT [ROUNDS]");
  process.exit(2);
}

const authority = `${name}.${namespace}.svc.${process.env.CLUSTER_DOMAIN ?? "cluster.local"}:${port}`;
compare(
  {
    "linkerd diagnostics profile": [["linkerd", "diagnostics", "profile", authority]],
    "meshdx linkerd endpoints": [[...meshdx, "linkerd", "endpoints", `svc/${service}`, "-n", namespace]],
    "meshdx diagnose": [[...meshdx, "diagnose", `svc/${service}`, "-n", namespace]],
    "meshdx --help": [[...meshdx, "--help"]],
    "node, doing nothing": [[process.execPath, "-e", ""]],
  },
  Number(rounds),
);
