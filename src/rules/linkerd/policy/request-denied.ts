import type { Evidence } from "../../../evidence/evidence.js";
import { type ObjectRef, refOf, withField } from "../../../mesh/kube/refs.js";
import { findService } from "../../../mesh/kube/services.js";
import { annotationSource } from "../../../mesh/kube/workloads.js";
import type { Gate } from "../../../mesh/linkerd/gates.js";
import {
  type Authorization,
  admits,
  admitsAddress,
  admitsIdentity,
  authorizationLabel,
  policyLabel,
} from "../../../mesh/linkerd/inbound.js";
import { DEFAULT_POLICY_ANNOTATION } from "../../../mesh/linkerd/inbound-declared.js";
import { shortIdentity } from "../../../mesh/linkerd/install.js";
import { routeLabel } from "../../../mesh/linkerd/outbound.js";
import { fixedProtocol } from "../../../mesh/linkerd/outbound-declared.js";
import { OPAQUE_PORTS } from "../../../mesh/linkerd/proxy.js";
import { portView } from "../../../mesh/linkerd/routing.js";
import { compareRanks } from "../../../support/collections.js";
import { editDistance } from "../../../support/nearest.js";
import { capitalize, listOf } from "../../../support/text.js";
import { type Draft, defineRule, type EvidenceLine } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { refusal } from "../refusal.js";
import { refusedGates } from "../subjects.js";

/** An authorization for single addresses and no identity is the usual way to let the kubelet in, and no candidate for a caller. */
function isForKubelet({ clients, networks }: Authorization): boolean {
  return clients === "anyone" && networks.every(({ cidr }) => !cidr.includes("/") || /\/(32|128)$/.test(cidr));
}

/** Fewest failed fields first, then the closest identity. */
function nearestAuthorization({ decision, client }: Gate): Authorization | undefined {
  const rank = (candidate: Authorization): number[] => {
    const names = candidate.clients === "anyone" ? [] : candidate.clients;
    const distance = Math.min(1000, ...names.map((name) => editDistance(name, client.identity ?? "")));
    return [Number(!admitsAddress(candidate, client)) + Number(!admitsIdentity(candidate, client)), distance];
  };
  return decision.candidates
    .filter((candidate) => !isForKubelet(candidate))
    .sort((a, b) => compareRanks(rank(a), rank(b)))[0];
}

/** `isUnmeant`: the policy as it is written admits the caller, and something else gets in the way. */
type Reason = Pick<Draft, "culprit" | "help"> & { line: EvidenceLine; isUnmeant?: boolean };

function failedField(nearest: Authorization, { client, call: { install } }: Gate, fallback: ObjectRef): Reason {
  const source = `nearest, ${authorizationLabel(nearest)}`;
  const who = client.identity ? shortIdentity(install, client.identity) : "no identity";
  if (nearest.clients !== "anyone" && !admitsIdentity(nearest, client)) {
    const admitted = listOf(
      nearest.clients.map((name) => (name === "*" ? "any meshed client" : shortIdentity(install, name))),
    );
    return {
      culprit: nearest.clientsSource ?? nearest.source ?? fallback,
      line: { source, detail: `admits ${admitted}, and the caller has ${who}` },
      help: `If this caller should get in, add ${client.identity ?? "its identity"}.`,
    };
  }
  const networks = listOf(
    nearest.networks.map(({ cidr, except = [] }) => (except.length > 0 ? `${cidr} except ${listOf(except)}` : cidr)),
  );
  return {
    culprit: nearest.networksSource ?? nearest.source ?? fallback,
    line: { source, detail: `admits ${networks}, and the caller is at ${client.ip}` },
    help: "If this caller should get in, add its network.",
  };
}

function defaultPolicySource({ view: { pod, install } }: Gate, evidence: Evidence): ObjectRef {
  if (DEFAULT_POLICY_ANNOTATION in pod.metadata.annotations)
    return annotationSource(pod, DEFAULT_POLICY_ANNOTATION, evidence);
  return {
    kind: "ConfigMap",
    namespace: install.namespace,
    name: "linkerd-config",
    field: "proxy.defaultInboundPolicy",
  };
}

function reasonFor(gate: Gate, evidence: Evidence): Reason {
  const { policy, decision, client, view, call } = gate;
  const owner = policy.server ?? defaultPolicySource(gate, evidence);
  const admitting = policy.routes.find(
    (route) => route.source && route.authorizations.some((each) => admits(each, client)),
  );
  const opaque = "service" in call.destination ? fixedProtocol(portView(call, call.destination.service)) : undefined;
  if (admitting && decision.outcome === "closed" && call.protocol !== "tcp") {
    const line = {
      source: routeLabel(admitting),
      detail: "would admit the caller, but the port is opaque, so routes are not read",
    };
    return {
      culprit: opaque?.protocol === "opaque" ? opaque.source : annotationSource(view.pod, OPAQUE_PORTS, evidence),
      line,
      help: "Stop marking the port opaque, or authorize the caller on the Server itself.",
      isUnmeant: true,
    };
  }
  const service =
    gate.hops[0].plaintext && call.caller.proxied && gate.leg.address && findService(gate.leg.address, evidence);
  if (
    service &&
    decision.candidates.some((candidate) => admits(candidate, { ...client, identity: call.caller.identity }))
  ) {
    const line = fromKubernetes(
      "the Service's EndpointSlice has no targetRef, so Get gives no identity and the call goes in plaintext",
    );
    return {
      culprit: refOf(service, "spec.selector"),
      line,
      help: "Give the Service a selector, or each address a targetRef to its pod.",
      isUnmeant: true,
    };
  }
  const nearest = nearestAuthorization(gate);
  if (nearest) return failedField(nearest, gate, owner);
  const elsewhere = admitting ? `; the caller is admitted only on ${routeLabel(admitting)}` : "";
  if (decision.route?.source)
    return {
      culprit: decision.route.source,
      line: { source: routeLabel(decision.route), detail: `takes this call and has no authorization${elsewhere}` },
      help: "Add an AuthorizationPolicy that targets this route.",
    };
  if (policy.server)
    return {
      culprit: withField(owner, "spec.accessPolicy"),
      line: {
        source: policyLabel(policy),
        detail: "has no authorization for callers, and its accessPolicy is deny, the default",
      },
      help: "Add an AuthorizationPolicy that targets it, or set its accessPolicy.",
    };
  return {
    culprit: owner,
    line: { source: policyLabel(policy), detail: `applies, since no Server selects port ${view.port}` },
    help: "Add a Server for this port and an AuthorizationPolicy for the caller, or change the default policy.",
  };
}

export const requestDenied = defineRule({
  id: "linkerd/request-denied",
  axis: "policy",
  stage: "server",
  stream: "inbound",
  views: ["declared"],
  page: {
    title: "No authorization admits the call",
    cause:
      "The server's proxy picks the route, then needs any one authorization of that route or of the Server to match both the caller's address and its identity. Otherwise it answers 403 or PermissionDenied; where it does not read HTTP, it closes the connection. The finding names the nearest authorization and the field that failed. For `svc/`, a denial that works as written is no finding.",
    fix: "If the caller should get in, add it to that authentication, or write an AuthorizationPolicy for it.",
  },
  subjects: refusedGates,
  check(gate, evidence) {
    const { call, policy, decision } = gate;
    const { culprit, line, help, isUnmeant } = reasonFor(gate, evidence);
    if (call.isSwept && !isUnmeant) return [];
    const { outcome, evidence: seen, ...common } = refusal(gate, evidence);
    return [
      {
        ...common,
        culprit,
        alternatives: present(nearestAuthorization(gate)?.source, decision.route?.source, policy.server),
        message: `${capitalize(policyLabel(policy))} does not admit ${call.caller.label}${call.request && decision.route?.source ? ` on ${routeLabel(decision.route)}` : ""}, so ${outcome}.`,
        evidence: [line, ...seen],
        help,
      },
    ];
  },
});
