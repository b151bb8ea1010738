import type { Evidence } from "../../../evidence/evidence.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import type { LabelFilter } from "../../../evidence/metrics.js";
import { inbound, outbound } from "../../../mesh/linkerd/counters.js";
import { gatesOf } from "../../../mesh/linkerd/gates.js";
import { type Counter, total } from "../../../mesh/linkerd/held.js";
import { dialledAddresses, type Hop, hopsOf, type Leg } from "../../../mesh/linkerd/legs.js";
import { proxiesInbound } from "../../../mesh/linkerd/proxy.js";
import { Unmodelled } from "../../../support/errors.js";
import { plural } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { connectFailures, isUndeclared, presentFailures, wrongPort } from "../delivery.js";
import { legs } from "../subjects.js";
import { fromProxies } from "../wording.js";

/** Whether any proxy has seen the application answer on this leg. */
function hasAnswered(leg: Leg, ready: readonly Hop[], evidence: Evidence): boolean {
  const { caller } = leg.call;
  if (leg.routing.opaque || leg.call.protocol === "tcp")
    return total(caller.pods, outbound.bytesReturned(dialledAddresses(leg, evidence)), evidence).count > 0;
  const answers = (pods: readonly Pod[], responses: (status: LabelFilter) => Counter): boolean =>
    total(pods, responses({}), evidence).count > total(pods, connectFailures(responses), evidence).count;
  return ready.some(
    ({ pod, port, address }) =>
      answers([pod], (status) => inbound.responses({ target_port: String(port), ...status })) ||
      answers(caller.pods, (status) => outbound.responses([address], status)),
  );
}

/** For HTTP the log proves a refusal, and other rules report it. */
function isKnownToRefuse(leg: Leg, { pod, port, address }: Hop, evidence: Evidence): boolean {
  const { call } = leg;
  if (!proxiesInbound(pod, port))
    return call.caller.pods.some(
      (caller) =>
        presentFailures(call, caller, (status) => outbound.responses([address], status), evidence, address).length > 0,
    );
  return presentFailures(
    call,
    pod,
    (status) => inbound.responses({ target_port: String(port), ...status }),
    evidence,
  ).some(({ cause }) => cause === "refused");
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
    if ((!undeclared && broken.count === 0) || hasAnswered(leg, ready, evidence)) return [];
    if (!isStream && ready.some((each) => isKnownToRefuse(leg, each, evidence))) return [];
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
