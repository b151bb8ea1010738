import { type Attempt, attempt, MissingEvidence, NotChecked, optional, unwrap } from "../../evidence/attempt.js";
import type { Node } from "../../evidence/envoy/messages.js";
import type { ResourceSet } from "../../evidence/envoy/resources.js";
import { served, type XdsRequest } from "../../evidence/envoy/subscription.js";
import type { Evidence } from "../../evidence/evidence.js";
import { connections, generatedConfig } from "../../evidence/istio/istiod.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { gap } from "../../evidence/observation.js";
import { peerOf } from "../kube/pods.js";
import { type Install, installOf, readyReplicasOf, revisioned } from "./control-plane.js";
import { adminOf, proxyContainer, proxyId, proxySettings } from "./proxy.js";
import { asForOwnAddress } from "./sync/own-address.js";
import { askIstiod, type ProxySync, proxiesOn, syncOf } from "./sync.js";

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

/** istiod takes the first connection whose id contains the one asked for. */
function debugDump({ proxy, replica, connection }: ProxySync, evidence: Evidence): ResourceSet {
  const lookalike = askIstiod(connections(replica), evidence).find(
    ({ id }) => id.includes(connection.id) && !id.startsWith(proxy),
  );
  if (lookalike)
    throw new NotChecked(`served ${proxy}`, `istiod's debug port cannot tell this proxy from ${lookalike.id}`);
  return askIstiod(generatedConfig(replica, connection), evidence);
}

/** The listeners, route tables, clusters and endpoints that one replica serves to this pod's proxy now. */
export function servedTo(pod: Pod, replica: Pod, evidence: Evidence): ResourceSet {
  const readSync = (): Attempt<ProxySync[]> => attempt(() => proxiesOn(replica, pod.metadata.namespace, evidence));
  // Read before the first stream, which adds a row of its own. A replica that hangs on it would cost a second wait.
  const before = evidence.sample === 0 ? readSync() : undefined;
  if (before?.ok === false && before.obstacle instanceof MissingEvidence && before.obstacle.gap.peer === "mute")
    throw before.obstacle;
  const query = served(`${replica.metadata.name} as ${proxyId(pod)}`, {
    ...posingRequest(pod, replica),
    start: [{ type: "cds" }, { type: "lds" }],
    follow: ["rds", "eds"],
  });
  const answer = evidence.observe(query);
  if (answer.ok) {
    const unanswered = answer.value.missing.find(({ type }) => type !== "eds");
    if (!unanswered) return asForOwnAddress(answer.value, pod);
    throw new MissingEvidence(
      query.what,
      gap("timeout", `istiod did not send all of ${unanswered.type.toUpperCase()}`),
    );
  }
  if (answer.peer !== "refused") return askIstiod(query, evidence);
  const synced = readSync();
  if (!synced.ok && synced.obstacle instanceof NotChecked)
    throw new NotChecked(
      "served",
      `istiod's port ${PLAINTEXT_ADS_PORT} and its debug port are both off, so what it serves was not compared with what the proxies hold`,
    );
  const sync = unwrap(synced).find(({ proxy }) => proxy === proxyId(pod));
  if (sync) return debugDump(sync, evidence);
  throw new NotChecked(
    "served-elsewhere",
    `istiod's port ${PLAINTEXT_ADS_PORT} is off, so a replica shows only what it serves to the proxies that are connected to it`,
  );
}

/** The replica that this pod's proxy is connected to or, where that is none or not known, a ready one that answers. */
export function replicaFor(pod: Pod, install: Install, evidence: Evidence): Pod {
  const own = optional(() => syncOf(pod, install, evidence))?.replica;
  const ready = readyReplicasOf(install, evidence);
  const replica =
    own ?? ready.find((each) => optional(() => proxiesOn(each, pod.metadata.namespace, evidence))) ?? ready[0];
  if (replica) return replica;
  throw new NotChecked("served", `no replica of ${revisioned("istiod", install)} is ready to be asked`);
}

/** What istiod serves to this pod's proxy now. */
export function servedNow(pod: Pod, install: Install, evidence: Evidence): ResourceSet {
  return servedTo(pod, replicaFor(pod, install, evidence), evidence);
}
