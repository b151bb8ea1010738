import type { Evidence } from "../../../evidence/evidence.js";
import type { Server } from "../../../evidence/linkerd/objects.js";
import { applicationPorts, livePods, portNumbers, tcpPorts } from "../../../mesh/kube/pods.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { formatLabels, missesBySlip } from "../../../mesh/kube/selectors.js";
import { type Gate, isRefused, worstDecision } from "../../../mesh/linkerd/gates.js";
import { policyLabel } from "../../../mesh/linkerd/inbound.js";
import { selectsPod, serverPolicy, serversIn } from "../../../mesh/linkerd/inbound-declared.js";
import type { Flaw } from "../../../mesh/linkerd/route-objects.js";
import { nearestAll } from "../../../support/nearest.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { policyFault } from "../refusal.js";
import { gates } from "../subjects.js";

/** Why a Server that was meant for this port does not select it. */
function missOf(
  server: Server,
  { view: { pod, port }, leg }: Gate,
  evidence: Evidence,
): (Flaw & { help: string }) | undefined {
  const { podSelector, port: wanted } = server.spec;
  if (!selectsPod(server, pod)) {
    const selectsNobody = !livePods(pod.metadata.namespace, evidence).some((each) => selectsPod(server, each));
    const labels = podSelector?.matchLabels ?? {};
    if (!selectsNobody || !missesBySlip(labels, pod.metadata.labels) || !portNumbers(pod, wanted).includes(port))
      return undefined;
    return {
      field: "spec.podSelector",
      why: `its selector ${formatLabels(labels)} matches no pod`,
      help: "Correct the selector.",
    };
  }
  const ports = applicationPorts(pod);
  if (tcpPorts(pod).some(({ name, containerPort }) => name === wanted || containerPort === wanted)) return undefined;
  const ownName = ports.find(({ containerPort }) => containerPort === port)?.name;
  const isMeant =
    typeof wanted === "number"
      ? wanted === leg.address?.port
      : ports.length === 1 ||
        (ownName !== undefined &&
          nearestAll(
            wanted,
            ports.flatMap(({ name }) => name ?? []),
          ).includes(ownName));
  return isMeant
    ? {
        field: "spec.port",
        why: `the pod has no container port ${wanted}`,
        help: `A Server takes the container's port, not the Service's: use ${ownName ?? port}.`,
      }
    : undefined;
}

/** A Server that selects the pod and would admit a caller who is now turned away, but is on another port. */
function wrongPortOf(server: Server, gate: Gate, evidence: Evidence): (Flaw & { help: string }) | undefined {
  const {
    view,
    leg,
    hops: [hop],
  } = gate;
  if (
    !isRefused(gate) ||
    !selectsPod(server, view.pod) ||
    worstDecision(leg, hop, serverPolicy(view, server, evidence)).decision.outcome !== "allowed"
  )
    return undefined;
  return {
    field: "spec.port",
    why: `it would admit this caller, but is on port ${server.spec.port}`,
    help: `Change its port to ${view.port}, or add a Server for that port.`,
  };
}

export const serverMissesPort = defineRule({
  id: "linkerd/server-misses-port",
  axis: "policy",
  stage: "server",
  stream: "inbound",
  views: ["declared"],
  explains: ["linkerd/request-denied", "linkerd/authorization-target-missing"],
  page: {
    title: "A Server meant for this port does not select it",
    cause:
      "Its port is the Service's in place of the container's, or its port name or selector is misspelt. The port stays under the default policy: with `deny` the call fails, and with an open default the Server protects nothing.",
    fix: "Correct `port` or `podSelector`.",
  },
  subjects: only(gates, ({ policy }) => !policy.server),
  check(gate, evidence) {
    const { view, policy, call } = gate;
    const servers = serversIn(view.pod.metadata.namespace, evidence);
    const misses = (find: typeof missOf): { server: Server; miss: Flaw & { help: string } }[] =>
      servers.flatMap((server) => present(find(server, gate, evidence)).map((miss) => ({ server, miss })));
    const slips = misses(missOf);
    return (slips.length > 0 || call.origin === "survey" ? slips : misses(wrongPortOf).slice(0, 1)).map(
      ({ server, miss }) => ({
        culprit: refOf(server, miss.field),
        ...policyFault(
          gate,
          `Server ${server.metadata.name} does not select port ${view.port}, which stays under ${policyLabel(policy)}`,
          evidence,
        ),
        evidence: [fromKubernetes(miss.why)],
        help: miss.help,
      }),
    );
  },
});
