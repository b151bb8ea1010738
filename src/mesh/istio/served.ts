import type { Node } from "../../evidence/envoy/messages.js";
import type { ResourceSet } from "../../evidence/envoy/resources.js";
import { served, type XdsRequest } from "../../evidence/envoy/subscription.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { peerOf } from "../kube/pods.js";
import { installOf } from "./control-plane.js";
import { adminOf, proxyContainer, proxyId, proxySettings } from "./proxy.js";

const PLAINTEXT_ADS_PORT = 15010;

/** The node of a pod whose Envoy cannot be asked for its own. istiod finds the pod by name, and reads the rest from it. */
function declaredNode(pod: Pod): Node {
  const { namespace, name, labels } = pod.metadata;
  const settings = proxySettings(pod);
  const domain = `${namespace}.svc.${installOf(pod).clusterDomain}`;
  const [ip = "0.0.0.0"] = pod.status.ips;
  return {
    // The probe swaps the address for a dummy one.
    id: [settings.proxy ?? "sidecar", ip, proxyId(pod), domain].join("~"),
    metadata: {
      NAME: name,
      NAMESPACE: namespace,
      LABELS: labels,
      SERVICE_ACCOUNT: pod.spec.serviceAccountName,
      CLUSTER_ID: settings.ISTIO_META_CLUSTER_ID ?? "Kubernetes",
      MESH_ID: settings.ISTIO_META_MESH_ID,
      NETWORK: settings.ISTIO_META_NETWORK,
      INTERCEPTION_MODE: settings.ISTIO_META_INTERCEPTION_MODE,
      ISTIO_VERSION: /:(\d+\.\d+\.\d+)/.exec(proxyContainer(pod)?.image ?? "")?.[1],
    },
  };
}

/** How to ask one istiod replica as this pod's proxy. */
export function posingRequest(pod: Pod, replica: Pod): Pick<XdsRequest, "server" | "node" | "copyNodeOf"> {
  return {
    server: { peer: peerOf(replica, PLAINTEXT_ADS_PORT), protocol: "sotw", ads: true },
    node: declaredNode(pod),
    copyNodeOf: adminOf(pod),
  };
}

/** The listeners, clusters and route tables that a replica serves to this pod's proxy now. */
export function servedTo(pod: Pod, replica: Pod, evidence: Evidence): ResourceSet {
  const request: XdsRequest = {
    ...posingRequest(pod, replica),
    start: [{ type: "cds" }, { type: "lds" }],
    follow: ["rds"],
  };
  return evidence.need(served(`${replica.metadata.name} as ${proxyId(pod)}`, request));
}
