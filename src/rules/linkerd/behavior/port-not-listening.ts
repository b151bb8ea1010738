import { mapTogether, optional } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { TAIL_LINES } from "../../../evidence/linkerd/proxy-log.js";
import { somePods } from "../../../mesh/kube/pods.js";
import { type ObjectRef, refOf } from "../../../mesh/kube/refs.js";
import { findService, portField, servicePort } from "../../../mesh/kube/services.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { deliveryFailuresOf, SEEN_AS, sawOneOf } from "../../../mesh/linkerd/answers.js";
import { both, inbound, outbound } from "../../../mesh/linkerd/counters.js";
import { type Counter, growth, total } from "../../../mesh/linkerd/held.js";
import { type Hop, hopsOf, type Leg, podsOf } from "../../../mesh/linkerd/legs.js";
import { applicationPorts, proxiesInbound } from "../../../mesh/linkerd/proxy.js";
import { Unmodelled } from "../../../support/errors.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { legs } from "../subjects.js";
import { answer, fromKubernetes, fromProxies } from "../wording.js";

interface PortHistory {
  /** Calls that reached the port's proxy, and those of them that the application answered. */
  tried: number;
  answered: number;
}

const RECENT_MS = 60_000;

function connectFailures(port: number): Counter {
  const on = { target_port: String(port) };
  return both(inbound.responses({ ...on, status_code: "502" }), inbound.responses({ ...on, grpc_status: "14" }));
}

function historyOf(
  { call }: Leg,
  { pod, port, address }: Hop,
  evidence: Evidence,
): PortHistory & { connections: number } {
  if (!proxiesInbound(pod, port)) {
    const answered = total(
      call.caller.pods,
      outbound.responses([address], { status_code: (code) => code !== "502" }),
      evidence,
    ).count;
    return { tried: answered, answered, connections: 0 };
  }
  const count = (counter: Counter): number => total([pod], counter, evidence).count;
  const responses = count(inbound.responses({ target_port: String(port) }));
  const connections = count(inbound.connections({ target_port: String(port) }));
  return { tried: responses + connections, answered: responses - count(connectFailures(port)), connections };
}

/** A containerPort is only documentation, so an undeclared one is a reason to look and no proof. */
function isUndeclared({ pod, port }: Hop): boolean {
  const ports = applicationPorts(pod);
  return ports.length > 0 && !ports.some(({ containerPort }) => containerPort === port);
}

function refuses(leg: Leg, hop: Hop, evidence: Evidence): boolean {
  const { tried, answered, connections } = historyOf(leg, hop, evidence);
  if (tried === answered) return false;
  const refusals = deliveryFailuresOf(hop.pod, evidence).filter(({ cause }) => cause === "refused");
  if (refusals.length === 0) return false;
  if (answered === 0 && refusals.length >= Math.min(connections, TAIL_LINES / 2)) return true;
  if (!refusals.some(({ at }) => evidence.now - Date.parse(at) < RECENT_MS)) return false;
  return sawOneOf(leg.call, SEEN_AS.closed) || growth([hop.pod], connectFailures(hop.port), evidence).count > 0;
}

function portSource(leg: Leg, hop: Hop, evidence: Evidence): ObjectRef | undefined {
  const service = leg.address && findService(leg.address, evidence);
  if (!service || !leg.address || !isUndeclared(hop)) return undefined;
  const declared = servicePort(service, leg.address.port) !== undefined;
  return (
    (declared ? undefined : leg.backend.source) ?? refOf(service, portField(service, leg.address.port, "targetPort"))
  );
}

export const portNotListening = defineRule({
  id: "linkerd/port-not-listening",
  axis: "behavior",
  stage: "server",
  stream: "get",
  views: ["declared", "held"],
  page: {
    title: "Nothing listens on the pod's port",
    cause:
      "The call reaches the pod, and its proxy is refused by the application: the targetPort is wrong, or the application listens only on 127.0.0.1. The proxy answers 502 and counts it like the application's own, so only its log tells them apart. A port that no container declares and that no proxy has seen in use is unknown.",
    fix: "Point the Service at the port that the application listens on, or make the application listen on the pod's address.",
  },
  subjects: legs,
  check(leg, evidence) {
    const { hops, podCount } = hopsOf(leg, evidence);
    const ready = hops.filter((hop) => hop.ready);
    const refusing = mapTogether(ready, (hop) => (optional(() => refuses(leg, hop, evidence)) ? [hop] : [])).flat();
    const [hop] = refusing;
    if (!hop) return refuseUnproven(leg, ready, evidence);
    const owner = topOwner(hop.pod, evidence);
    const ports = listOf(applicationPorts(hop.pod).map(({ containerPort }) => String(containerPort)));
    const headless =
      leg.call.destination.type === "headless" ? " A headless Service maps no ports: dial the container's own." : "";
    return [
      {
        culprit: portSource(leg, hop, evidence) ?? owner,
        alternatives: [owner],
        effect: "fails",
        seenAs: SEEN_AS.closed,
        message: `Nothing listens on port ${hop.port} of ${somePods(podsOf(refusing), podCount)} behind ${leg.label}, so their proxies ${leg.routing.opaque ? "close the connection" : `answer ${answer(leg.call, "502", "Unavailable")}`}.`,
        evidence: [
          fromProxies(podsOf(refusing), "logs Connection refused from its own application"),
          fromKubernetes(`the pod declares ${ports || "no port"}`),
        ],
        help: isUndeclared(hop)
          ? `Use a port that the application listens on.${headless}`
          : "Make the application listen on that port, on 0.0.0.0 and not only 127.0.0.1.",
      },
    ];
  },
});

/** Without proof either way, a doubtful port is unknown and never healthy. */
function refuseUnproven(leg: Leg, ready: readonly Hop[], evidence: Evidence): [] {
  const histories = mapTogether(ready, (hop) => ({ hop, ...historyOf(leg, hop, evidence) }));
  for (const { hop, tried, answered } of histories) if (tried > answered) deliveryFailuresOf(hop.pod, evidence);
  const [first] = ready;
  if (!first || leg.call.origin !== "named" || !ready.every(isUndeclared) || histories.some(({ tried }) => tried > 0))
    return [];
  const why = `no container behind ${leg.label} declares port ${first.port}, and no proxy has seen it in use`;
  throw new Unmodelled(
    `port ${first.port}`,
    why,
    "Make the call once and run this again, or declare the containerPort.",
  );
}
