import { isUndeclared } from "../../../mesh/kube/pods.js";
import { outbound } from "../../../mesh/linkerd/counters.js";
import { type HandOver, hasAnswered, presentFailures } from "../../../mesh/linkerd/deliveries.js";
import { gatesOf, isConnectionOnly } from "../../../mesh/linkerd/gates.js";
import { total } from "../../../mesh/linkerd/held.js";
import { dialledAddresses, type Hop, hopsOf, type Leg } from "../../../mesh/linkerd/legs.js";
import { proxiesInbound } from "../../../mesh/linkerd/proxy.js";
import { Unmodelled } from "../../../support/errors.js";
import { plural } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { legs } from "../subjects.js";
import { wrongPort } from "../wrong-port.js";

/** The proxies that would see the application behind a hop answer. */
function handOversOf({ call }: Leg, { pod, port, address }: Hop): HandOver[] {
  return proxiesInbound(pod, port) ? [{ pod, port }] : call.caller.pods.map((caller) => ({ pod: caller, address }));
}

export const portUnanswered = defineRule({
  id: "linkerd/port-unanswered",
  axis: "behavior",
  stage: "server",
  stream: "get",
  views: ["declared", "held"],
  page: {
    title: "No byte has ever come back from the pod's port",
    cause:
      "On an opaque port a refusal by the application is not logged. The finding needs two things: no container declares the port, and every connection that the caller made to it broke with nothing returned. With only one of them the result is the unknown `port`, as it is for an undeclared HTTP port that no proxy has seen in use.",
    fix: "Point the Service at the port that the application listens on.",
  },
  subjects: only(legs, ({ call }) => call.origin === "named"),
  check(leg, evidence) {
    const { call, label, routing } = leg;
    const ready = hopsOf(leg, evidence).hops.filter((hop) => hop.ready);
    const [hop] = ready;
    if (!hop || gatesOf(leg, evidence).some(({ decision }) => decision.outcome !== "allowed")) return [];
    const isStream = routing.opaque || call.protocol === "tcp";
    const broken = total(
      isStream ? call.caller.pods : [],
      outbound.brokenConnections(dialledAddresses(leg, evidence)),
      evidence,
    );
    const undeclared = ready.every(isUndeclared);
    if (!undeclared && broken.count === 0) return [];
    const hasReturnedBytes =
      total(call.caller.pods, outbound.bytesReturned(dialledAddresses(leg, evidence)), evidence).count > 0;
    // For HTTP the log proves a refusal, and other rules report it.
    const isSettled = (handOver: HandOver): boolean =>
      hasAnswered(handOver, evidence) || presentFailures(call, handOver, evidence).length > 0;
    const isUnread =
      isStream || gatesOf(leg, evidence).some(({ hops, policy }) => isConnectionOnly(leg, hops[0], policy));
    if (isUnread ? hasReturnedBytes : ready.flatMap((each) => handOversOf(leg, each)).some(isSettled)) return [];
    if (!undeclared || broken.count === 0) {
      const why = undeclared
        ? `no container behind ${label} declares port ${hop.port}, and no proxy has seen it answer`
        : `every connection from this caller to ${label} has broken with nothing returned, and the present config does not explain it`;
      throw new Unmodelled(
        `port ${hop.port}`,
        why,
        "Make the call once and run this again. If it still fails, check that the application listens there, on the pod's address.",
      );
    }
    const { declared, ...draft } = wrongPort(leg, hop, evidence);
    return [
      {
        ...draft,
        effect: "fails",
        seenAs: ["reset"],
        message: `No container behind ${label} has port ${hop.port}, and connections to it are closed without a byte.`,
        evidence: [
          fromProxies(broken.pods, `${plural(broken.count, "connection")} broke, and nothing ever came back`),
          declared,
        ],
      },
    ];
  },
});
