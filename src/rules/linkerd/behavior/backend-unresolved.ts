import { topOwner } from "../../../mesh/kube/workloads.js";
import { servedEndpoints } from "../../../mesh/linkerd/drift.js";
import { targetOf } from "../../../mesh/linkerd/legs.js";
import { describeEnd } from "../../../mesh/linkerd/served.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import type { GrpcCode } from "../../../support/grpc-codes.js";
import { defineRule } from "../../rule.js";
import { discoveredLegs, onEachReplica } from "../subjects.js";

const MEANINGS: Partial<Record<GrpcCode, string>> = {
  OK: "The replica is shutting down, or the stream's queue overflowed.",
  NotFound: "The replica knows no such Service, or no such linked cluster.",
  InvalidArgument: "The name is not a Service's full name, or is an ExternalName. Proxies do not ask again.",
  FailedPrecondition: "The Service's remote discovery labels are incomplete. Proxies do not ask again.",
  Internal: "The replica's cache or metrics failed.",
  Unknown: "The replica has not seen this federated Service.",
};

export const backendUnresolved = defineRule({
  id: "linkerd/backend-unresolved",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["served"],
  explains: ["linkerd/calls-shed"],
  page: {
    title: "Get ends with a status",
    cause:
      "A healthy Get never ends. Where the objects explain the status this nests under that finding. Otherwise the replica gave it twice for a Service that exists, and is at fault.",
    fix: "Follow the finding that it nests under, or read the replica's log.",
  },
  subjects: onEachReplica(discoveredLegs, (leg) => leg.call.install),
  check({ of: leg, replica }, evidence) {
    const { end } = servedEndpoints(leg, replica, evidence);
    const exists = targetOf(leg, evidence).type === "endpoints";
    // NotFound for a Service that exists is lag, which replica-stale reports.
    if (
      !end ||
      (exists && (end.code === "NotFound" || servedEndpoints(leg, replica, evidence.later()).end?.code !== end.code))
    )
      return [];
    return [
      {
        culprit: (exists ? undefined : leg.backend.source) ?? topOwner(replica, evidence),
        effect: "fails",
        seenAs:
          end.code === "InvalidArgument" || end.code === "FailedPrecondition"
            ? ["500", "Internal"]
            : SEEN_AS.noEndpoints,
        message: `Get ${leg.backend.authority} ended with ${end.code}.`,
        evidence: [{ source: `Get on ${replica.metadata.name}`, detail: describeEnd(end) }],
        help: MEANINGS[end.code] ?? "Read the replica's log.",
        kubectl: exists ? ["logs", replica.metadata.name, "-c", "destination"] : undefined,
      },
    ];
  },
});
