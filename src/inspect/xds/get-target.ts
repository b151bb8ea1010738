import { attempt, NotChecked, unwrap } from "../../evidence/attempt.js";
import type { XdsRequest } from "../../evidence/envoy/subscription.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { WorkloadName } from "../../evidence/question.js";
import { installOf, readyReplicasOf } from "../../mesh/istio/control-plane.js";
import { proxyContainer } from "../../mesh/istio/proxy.js";
import { posingRequest } from "../../mesh/istio/served.js";
import { isReady } from "../../mesh/kube/pods.js";
import { namesOf } from "../../mesh/kube/refs.js";
import { findWorkload, refuseUnknownNamespace, workloadLabel } from "../../mesh/kube/workloads.js";
import { Unmodelled, UsageError } from "../../support/errors.js";
import { listOf } from "../../support/text.js";
import { type GetQuestion, subscriptionsOf } from "./get-question.js";

/** Whom to ask, as whom, and for what. */
export interface Target {
  /** The server and the node, in words. */
  subject: string;
  request: XdsRequest;
}

const PROTOCOL_NAMES = { sotw: "SotW", delta: "Delta", rest: "REST" };

function podOf(workload: WorkloadName, evidence: Evidence): Pod {
  refuseUnknownNamespace(workload.namespace, evidence);
  const { pods } = findWorkload(workload, evidence);
  const meshed = pods.filter(proxyContainer);
  const pod = meshed.find(isReady) ?? meshed[0];
  if (pod) return pod;
  throw new UsageError(
    `${workloadLabel(workload)} has no ${pods.length > 0 ? "Istio proxy" : "pod"} to pose as.`,
    "Name a workload that runs with an istio-proxy container, or pass --xds and --node-id.",
  );
}

function replicaFor(pod: Pod, { meshNamespace, replica: wanted = "" }: GetQuestion, evidence: Evidence): Pod {
  const install = installOf(pod, meshNamespace);
  const found = attempt(() => readyReplicasOf(install, evidence));
  if (!found.ok && found.obstacle instanceof NotChecked)
    throw new Unmodelled(
      "istiod",
      `you have no rights in namespace ${install.namespace}, where istiod runs`,
      "Ask for the role in docs/access.md. meshdx xds status shows what the proxy itself holds.",
    );
  const replicas = unwrap(found);
  const replica = replicas.find(({ metadata }) => metadata.name.endsWith(wanted));
  if (replica) return replica;
  if (replicas.length > 0)
    throw new UsageError(`No ready istiod is named ${wanted}.`, `There is ${listOf(namesOf(replicas))}.`);
  throw new Unmodelled(
    "istiod",
    `no istiod of revision ${install.revision} is ready in namespace ${install.namespace}`,
    "Check its pods, or pass --mesh-namespace.",
  );
}

/** `given` is what the flags hold beyond the question. A replay has none, and sends nothing. */
export function targetOf(
  question: GetQuestion,
  given: Pick<XdsRequest, "server" | "node"> | undefined,
  evidence: Evidence,
): Target {
  const { protocol, ads, direct, asProxy } = question;
  const how = `over ${PROTOCOL_NAMES[protocol]}${ads ? " ADS" : protocol === "rest" ? "" : " per type"}`;
  const subscriptions = subscriptionsOf(question);
  if (asProxy) {
    const pod = podOf(asProxy, evidence);
    const replica = replicaFor(pod, question, evidence);
    const posing = posingRequest(pod, replica);
    return {
      subject: `${replica.metadata.name} as pod/${pod.metadata.name} in ${asProxy.namespace}, ${how}`,
      request: { ...posing, server: { ...posing.server, protocol }, ...subscriptions },
    };
  }
  const { address = "", nodeId } = direct ?? {};
  const { server, node } = given ?? { server: { peer: { address }, protocol, ads }, node: { id: nodeId } };
  return { subject: `${address} as node ${nodeId}, ${how}`, request: { server, node, ...subscriptions } };
}
