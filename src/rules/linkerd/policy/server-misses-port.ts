import type { Evidence } from "../../../evidence/evidence.js";
import { keyed } from "../../../evidence/evidence.js";
import type { Server } from "../../../evidence/linkerd/objects.js";
import { SERVERS } from "../../../evidence/linkerd/resources.js";
import { applicationPorts, portNumbers } from "../../../mesh/kube/pods.js";
import { oldestFirst, refOf } from "../../../mesh/kube/refs.js";
import { formatLabels, missesBySlip } from "../../../mesh/kube/selectors.js";
import { type Gate, isRefused, worstDecision } from "../../../mesh/linkerd/gates.js";
import { policyLabel } from "../../../mesh/linkerd/inbound.js";
import { selectsPod, serverPolicy, serversIn, serversOver } from "../../../mesh/linkerd/inbound-declared.js";
import { podsUnder } from "../../../mesh/linkerd/servers.js";
import { nearestAll } from "../../../support/nearest.js";
import { defineRule, eachOf, objectsOf, only } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { declares, noSuchPort, whyIdle } from "../idle-server.js";
import { policyFault, withoutEffect } from "../refusal.js";
import type { ParentFlaw } from "../route-parents.js";
import { gates } from "../subjects.js";

/** Why a Server that was meant for this port does not select it. */
function missOf(server: Server, { view: { pod, port }, leg }: Gate, evidence: Evidence): ParentFlaw | undefined {
  const { podSelector, port: wanted } = server.spec;
  if (!selectsPod(server, pod)) {
    const selectsNobody = podsUnder(server, evidence).length === 0;
    const labels = podSelector?.matchLabels ?? {};
    if (!selectsNobody || !missesBySlip(labels, pod.metadata.labels) || !portNumbers(pod, wanted).includes(port))
      return undefined;
    return {
      field: "spec.podSelector",
      why: `its selector ${formatLabels(labels)} matches no pod`,
      help: "Correct the selector.",
      isAbsent: true,
    };
  }
  const ports = applicationPorts(pod);
  if (declares(pod, wanted)) return undefined;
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
  return isMeant ? noSuchPort(server, `${ownName ?? port}`) : undefined;
}

/** A Server that selects the pod and would admit a caller who is now turned away, but is on another port. */
function wrongPortOf(server: Server, gate: Gate, evidence: Evidence): ParentFlaw | undefined {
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

const podless = keyed(
  (namespace: string, evidence: Evidence) =>
    serversIn(namespace, evidence).filter((server) => podsUnder(server, evidence).length === 0),
  (namespace) => namespace,
);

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
      "Its port is the Service's in place of the container's, or its port name or selector is misspelt. The port stays under the default policy: with `deny` the call fails, and with an open default the Server protects nothing. `check` and `validate` also report a Server that selects no pod and no workload.",
    fix: "Correct `port` or `podSelector`.",
  },
  subjects: only(gates, ({ policy }) => !policy.server),
  check(gate, evidence) {
    const { view, policy, call } = gate;
    const servers = oldestFirst([
      ...serversOver(view.pod, evidence),
      ...podless(view.pod.metadata.namespace, evidence),
    ]);
    const misses = (find: typeof missOf): { server: Server; miss: ParentFlaw }[] =>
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
        restsOnAbsence: miss.isAbsent,
        evidence: [fromKubernetes(miss.why)],
        help: miss.help,
      }),
    );
  },
  alone: eachOf(objectsOf(SERVERS), ({ object: server }, evidence) =>
    present(whyIdle(server, evidence)).map((miss) => ({
      culprit: refOf(server, miss.field),
      ...withoutEffect(`Server ${server.metadata.name} selects no port of any pod, so none of its policy applies`),
      restsOnAbsence: miss.isAbsent,
      evidence: [fromKubernetes(miss.why)],
      help: miss.help,
    })),
  ),
});
