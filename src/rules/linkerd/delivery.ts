import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { DeliveryFailure } from "../../evidence/linkerd/proxy-log.js";
import type { LabelFilter } from "../../evidence/metrics.js";
import { refOf } from "../../mesh/kube/refs.js";
import { findService, portField, servicePort } from "../../mesh/kube/services.js";
import { topOwner } from "../../mesh/kube/workloads.js";
import { deliveryFailuresOf } from "../../mesh/linkerd/answers.js";
import type { Call } from "../../mesh/linkerd/call.js";
import { both } from "../../mesh/linkerd/counters.js";
import { type Counter, growth, total } from "../../mesh/linkerd/held.js";
import type { Hop, Leg } from "../../mesh/linkerd/legs.js";
import { applicationPorts } from "../../mesh/linkerd/proxy.js";
import { CONNECT_FAILURES, sawOneOf } from "../../mesh/linkerd/statuses.js";
import { listOf } from "../../support/text.js";
import type { Draft, EvidenceLine } from "../rule.js";
import { fromKubernetes } from "./wording.js";

// What the rules share that ask whether the application behind a ready endpoint takes connections at all.

const RECENT_MS = 60_000;

/** A containerPort is only documentation, so an undeclared one is a reason to look and no proof. */
export function isUndeclared({ pod, port }: Hop): boolean {
  const ports = applicationPorts(pod);
  return ports.length > 0 && !ports.some(({ containerPort }) => containerPort === port);
}

/** The responses with which a proxy reports its own failure to connect. The application can give them too. */
export function connectFailures(responses: (status: LabelFilter) => Counter): Counter {
  return both(
    responses({ status_code: (code) => code === "502" || code === "504" }),
    responses({ grpc_status: (code) => code === "14" || code === "4" }),
  );
}

/**
 * The logged failures to connect that still count: the port has never answered, or they are recent and either the
 * caller has just seen one or they go on. `address` is what a caller's proxy dialled; without it, the pod is the server.
 */
export function presentFailures(
  call: Call,
  pod: Pod,
  responses: (status: LabelFilter) => Counter,
  evidence: Evidence,
  address?: string,
): DeliveryFailure[] {
  const failed = total([pod], connectFailures(responses), evidence).count;
  const logged =
    failed === 0
      ? []
      : deliveryFailuresOf(pod, evidence, address, call.caller.pods).filter(({ cause }) => cause !== "other");
  if (logged.length === 0 || failed === total([pod], responses({}), evidence).count) return logged;
  const recent = logged.filter(({ at }) => evidence.now - Date.parse(at) < RECENT_MS);
  if (recent.length === 0) return [];
  return sawOneOf(call, CONNECT_FAILURES) || growth([pod], connectFailures(responses), evidence).count > 0
    ? recent
    : [];
}

/** What to edit when the pod's port refuses connections. */
export function wrongPort(
  leg: Leg,
  hop: Hop,
  evidence: Evidence,
): Pick<Draft, "culprit" | "alternatives" | "help"> & { declared: EvidenceLine } {
  const owner = topOwner(hop.pod, evidence);
  const declared = fromKubernetes(
    `the pod declares ${listOf(applicationPorts(hop.pod).map(({ containerPort }) => String(containerPort))) || "no port"}`,
  );
  const { address, backend, call } = leg;
  const service = address && findService(address, evidence);
  if (!address || !service || !isUndeclared(hop))
    return {
      culprit: owner,
      declared,
      help: "Make the application listen on that port, on 0.0.0.0 and not only 127.0.0.1.",
    };
  const headless =
    call.destination.type === "headless" ? " A headless Service maps no ports: dial the container's own." : "";
  return {
    culprit:
      (servicePort(service, address.port) ? undefined : backend.source) ??
      refOf(service, portField(service, address.port, "targetPort")),
    alternatives: [owner],
    declared,
    help: `Use a port that the application listens on.${headless}`,
  };
}
