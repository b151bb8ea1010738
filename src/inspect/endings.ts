import type { StreamEnd } from "../evidence/query.js";
import { describeEnd } from "../mesh/linkerd/served.js";
import type { Remarks } from "./remarks.js";
import type { Api } from "./topics.js";

export interface Ending extends StreamEnd {
  meaning: string;
}

/** The first that matches "API Code message" counts. */
const MEANINGS: [RegExp, string][] = [
  [/^Get\w* OK/, "the replica is shutting down, or its queue for this stream overflowed"],
  [/^InboundPolicy OK/, "the pod is gone, or the replica is shutting down"],
  [/^\w+ OK/, "the replica closed it, as it does when it shuts down"],
  [/^\w+ Unimplemented/, "this address does not serve that API; the destination's port is 8086, and the policy's 8090"],
  [/^\w+ (PermissionDenied|Unauthenticated)/, "a policy in front of the controller refuses meshdx itself"],
  [/^\w+ (Unavailable|DeadlineExceeded|Canceled)/, "the controller, or a proxy in front of it, could not answer"],
  [/^Get NotFound Remote cluster/, "the cluster that this Service mirrors is not linked"],
  [/^Get NotFound/, "the replica knows no such Service"],
  [/^Get FailedPrecondition/, "the mirrored Service does not name its remote Service"],
  [/^Get InvalidArgument IP/, "Get takes names only"],
  [/^Get\w* InvalidArgument/, "it takes only NAME.NAMESPACE.svc.CLUSTER-DOMAIN:PORT, and no ExternalName Service"],
  [/^GetProfile NotFound/, "no pod of the Service has that hostname"],
  [/^GetProfile FailedPrecondition/, "more than one Service or pod has this address"],
  [/^InboundPolicy NotFound/, "the pod does not exist, or it has no proxy and so enforces nothing"],
  [/^OutboundPolicy NotFound authority/, "it takes only NAME.NAMESPACE.svc.CLUSTER-DOMAIN:PORT"],
  [/^OutboundPolicy NotFound/, "no Service has this address, so a proxy forwards to it without any route"],
  [/^\w+ InvalidArgument/, "the controller could not read the request"],
];

export function endingOf(api: Api, end: StreamEnd): Ending {
  const [, meaning = "the controller failed, and its log says why"] =
    MEANINGS.find(([pattern]) => pattern.test(`${api} ${end.code} ${end.message}`)) ?? [];
  return { ...end, meaning };
}

/** These speak of the connection or of meshdx, and say nothing of what proxies are served. */
export function isInconclusive({ code }: StreamEnd): boolean {
  return /^(OK|Unimplemented|PermissionDenied|Unauthenticated|Canceled)$/.test(code);
}

export function remarkOnEnding(stream: string, ending: Ending, remarks: Remarks): void {
  const why = `${stream} ended with ${describeEnd(ending)}: ${ending.meaning}`;
  if (isInconclusive(ending))
    remarks.unknowns.push({ what: "stream", why, help: "Check that replica, then ask again." });
  else remarks.problem("status", `${why}.`);
}
