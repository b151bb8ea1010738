import type { KubeObject, Service, Workload } from "../../evidence/kube-objects.js";
import { firstDifference, surplusOf } from "./difference.js";

const isService = (object: KubeObject): object is Service => object.kind === "Service";

export const isWorkload = (object: KubeObject): object is Workload =>
  "spec" in object && "selector" in (object as Workload).spec && "templateLabels" in (object as Workload).spec;

/** What the API server and the controllers own outlives a write. */
function ownedElsewhere(written: KubeObject, live: KubeObject): object {
  if (isWorkload(live)) return { status: live.status };
  if (!isService(written) || !isService(live) || written.spec.clusterIP || written.spec.type === "ExternalName")
    return {};
  const { clusterIP, clusterIPs } = live.spec;
  return { spec: { ...written.spec, clusterIP, clusterIPs } };
}

/** The object that the cluster would hold after the write. `now` is a timestamp. */
export function applied(written: KubeObject, live: KubeObject | undefined, now: string): KubeObject {
  if (!live) return { ...written, metadata: { ...written.metadata, creationTimestamp: now, changedAt: now } };
  // A pod's spec cannot be changed, and a file has none of its state.
  if (written.kind === "Pod") return live;
  const isShared = written.kind === "Namespace";
  if (!isShared && !isWorkload(written) && !firstDifference(written, live) && surplusOf(written, live).length === 0)
    return live;
  const { labels, annotations } = written.metadata;
  return {
    ...written,
    ...ownedElsewhere(written, live),
    metadata: {
      ...live.metadata,
      changedAt: now,
      labels: { ...live.metadata.labels, ...labels },
      // Whether a write removes a key depends on who set it. A Namespace's are seldom all in one file.
      annotations: isShared ? { ...live.metadata.annotations, ...annotations } : annotations,
    },
  };
}
