// Times one diagnosis beside the istioctl commands that it replaces. istioctl needs an administrator's KUBECONFIG.
import { compare, meshdx } from "./bench/side-by-side.js";

const [namespace, url, caller, server, rounds = "20"] = process.argv.slice(2);
if (!server || !/^[1-9]\d*$/.test(rounds)) {
  console.error("Name a healthy call: node scripts/bench-istio.js NAMESPACE URL CALLER_POD SERVER_POD [ROUNDS]");
  process.exit(2);
}

const istioctl = (...args) => ["istioctl", ...args, "-n", namespace];
compare(
  {
    "istioctl analyze, and proxy-status and proxy-config all for both ends": [
      istioctl("analyze"),
      ...[caller, server].flatMap((pod) => [istioctl("proxy-status", pod), istioctl("proxy-config", "all", pod)]),
    ],
    "meshdx diagnose": [[...meshdx, "diagnose", url, "--from", `pod/${caller}`, "-n", namespace]],
  },
  Number(rounds),
);
