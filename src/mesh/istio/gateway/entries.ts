import { attempt, MissingEvidence, type Obstacle } from "../../../evidence/attempt.js";
import { derived, type Evidence } from "../../../evidence/evidence.js";
import { sentBy } from "../../envoy/call.js";
import { upstreamTlsOf } from "../../envoy/trace/tls.js";
import type { Arrival } from "../../envoy/trace/types.js";
import type { ServiceName } from "../../kube/services.js";
import { type Branch, goesAsDialled } from "../branches.js";
import type { Call } from "../call.js";
import { serviceNameOf } from "../declared.js";
import type { Hop } from "../hops.js";
import { linksOf, sentOver } from "../links.js";

/** A call as it reaches a gateway. */
export interface Entry {
  scope: string;
  call: Call;
  /** The port that was dialled, which is a Service's. */
  port: number;
  sent: Pick<Arrival, "tls" | "request">;
  /** Absent where the gateway may not be read, or has no pod. */
  hop?: Hop;
  /** Set for a gateway that may not be read, of which a call from outside does not even tell the Service. */
  unread?: { obstacle: Obstacle; front?: ServiceName; branch?: Branch };
}

export const entryAt = derived((hop: Hop): Entry => {
  const { scope, call, link, trace } = hop;
  return { scope, call, hop, port: link?.branch.name?.port ?? call.target.port, sent: trace.arrival };
});

/** What the Services of gateways are called by istioctl, by Helm's chart, and by istiod for a Gateway API Gateway. */
const GATEWAY_NAME = /gateway|ingress|egress|-istio$|(^|-)gw($|-)/;

/** A branch to what looks like a gateway, in a namespace that may not be read. */
export const unreadEntryOf = derived((branch: Branch, evidence: Evidence): Entry | undefined => {
  const { call, name, leg } = branch;
  const links = attempt(() => linksOf(branch, evidence));
  if (links.ok || call.origin !== "named") return undefined;
  const { obstacle } = links;
  if (!(obstacle instanceof MissingEvidence) || obstacle.gap.gap !== "denied") return undefined;
  const dialled = goesAsDialled(branch) && call.destination.type === "unreadable" ? call.destination.host : "";
  const front = serviceNameOf(name?.host ?? dialled, call.install);
  if (!front || !GATEWAY_NAME.test(front.name)) return undefined;
  return {
    scope: `${branch.scope}gateway/`,
    call,
    port: name?.port ?? call.target.port,
    sent: sentOver(branch, leg?.cluster && upstreamTlsOf(leg.cluster, leg.endpoints?.[0]), evidence),
    unread: { obstacle, front, branch },
  };
});

/** A call from outside whose gateway has no pod to ask. */
export const podlessEntryOf = derived((call: Call): Entry | undefined => {
  const { scope, target, caller, entersAtCaller } = call;
  if (!entersAtCaller || caller.pods.length > 0) return undefined;
  const unread = caller.obstacle && { obstacle: caller.obstacle };
  return { scope: `${scope}gateway/`, call, port: target.port, sent: sentBy(target), unread };
});
