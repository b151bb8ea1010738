import type { Evidence } from "../../evidence/evidence.js";
import { portNumbers } from "../kube/pods.js";
import { type Decision, decidePlainRequest, type InboundPolicy } from "./inbound.js";
import { declaredInbound, type PodPortView } from "./inbound-declared.js";
import { proxiesInbound } from "./proxy.js";

export interface BlockedProbe {
  path: string;
  port: number;
  policy: InboundPolicy;
  decision: Decision;
  isCertain: boolean;
}

/** The kubelet's address cannot be known from outside, so it is taken to be in any network that needs no identity. */
export function blockedProbes({ install, pod }: Omit<PodPortView, "port">, evidence: Evidence): BlockedProbe[] {
  const probes = pod.spec.containers.flatMap(({ httpProbes }) =>
    httpProbes.flatMap(({ path, port }) => portNumbers(pod, port).map((number) => ({ path, port: number }))),
  );
  return probes.flatMap(({ path, port }) => {
    if (!proxiesInbound(pod, port)) return [];
    const policy = declaredInbound({ install, pod, port }, evidence);
    const kubelet = { ip: pod.status.ips[0] ?? "0.0.0.0" };
    const decision = decidePlainRequest(
      policy,
      { method: "GET", host: kubelet.ip, path, query: [], headers: [] },
      false,
      kubelet,
    );
    if (decision.outcome === "allowed") return [];
    return [
      { path, port, policy, decision, isCertain: !decision.candidates.some(({ clients }) => clients === "anyone") },
    ];
  });
}
