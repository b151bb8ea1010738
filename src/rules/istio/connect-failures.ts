import type { Evidence } from "../../evidence/evidence.js";
import { serviceOf } from "../../mesh/istio/branches.js";
import type { Call } from "../../mesh/istio/call.js";
import { type Counted, growthOf, totalOf } from "../../mesh/istio/counters.js";
import type { Link } from "../../mesh/istio/links.js";
import { applicationPorts, isUndeclared } from "../../mesh/kube/pods.js";
import { type ObjectRef, refOf } from "../../mesh/kube/refs.js";
import { portField, servicePort } from "../../mesh/kube/services.js";
import { sawOneOf } from "../../mesh/statuses.js";
import { listOf, plural } from "../../support/text.js";
import type { EvidenceLine } from "../rule.js";
import { fromKubernetes, fromProxies } from "../wording.js";

// Connections that a proxy fails to open, towards another pod or towards its own application.

export const SEEN_AS_UNREACHABLE = ["503", "Unavailable", "reset", "timeout", "UF", "URX", "UC"];

export interface ConnectFailures {
  count: number;
  attempts: number;
  /** They are happening now, or are all that has ever happened and fit what the caller saw. */
  isNow: boolean;
}

/** Undefined where connections succeed, whatever failed once. */
export function connectFailures(counted: Counted, call: Call, evidence: Evidence): ConnectFailures | undefined {
  const count = totalOf(counted, "cx_connect_fail", evidence);
  if (count === 0) return undefined;
  const attempts = totalOf(counted, "cx_total", evidence);
  const isNow =
    (count >= attempts && sawOneOf(call, SEEN_AS_UNREACHABLE)) || growthOf(counted, "cx_connect_fail", evidence) > 0;
  return isNow || count >= attempts ? { count, attempts, isNow } : undefined;
}

export const failureEvidence = ({ pods }: Counted, { count, attempts }: ConnectFailures, to: string): EvidenceLine =>
  fromProxies(pods, `${count} of ${plural(attempts, "connection")} to ${to} failed`);

/** The Service's targetPort, where it leads to a port that the pod does not declare though it declares others. */
export function strayTargetPort(
  { branch, port, pods: [pod] }: Link,
  evidence: Evidence,
): { ref: ObjectRef; seen: EvidenceLine } | undefined {
  const behind = pod && isUndeclared({ pod, port }) ? serviceOf(branch, evidence) : undefined;
  if (!pod || !behind || !servicePort(behind.service, behind.port)) return undefined;
  const declared = applicationPorts(pod).map(({ containerPort }) => String(containerPort));
  return {
    ref: refOf(behind.service, portField(behind.service, behind.port, "targetPort")),
    seen: fromKubernetes(`pod ${pod.metadata.name} declares ${listOf(declared)}, and not ${port}`),
  };
}
