import type { Evidence } from "../../evidence/evidence.js";
import type { Sidecar } from "../../evidence/istio/objects.js";
import { SIDECARS } from "../../evidence/istio/resources.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Call } from "./call.js";
import { rootNamespaceOf } from "./control-plane.js";
import { hostsMeet, isOfRevision, namespaceOf, selectsPod, visible } from "./declared.js";

/** The oldest that selects the pod, else its namespace's default, else the mesh's. They are never merged. */
export function sidecarOf(pod: Pod, call: Call, evidence: Evidence): Sidecar | undefined {
  const root = rootNamespaceOf(call.install, evidence);
  const all = visible(SIDECARS, [namespaceOf(pod), root], evidence).objects.filter((sidecar) =>
    isOfRevision(sidecar, call.install),
  );
  const own = all.filter((sidecar) => namespaceOf(sidecar) === namespaceOf(pod));
  return (
    own.find(({ spec }) => spec.workloadSelector && selectsPod(spec.workloadSelector.labels, pod)) ??
    [...own, ...all.filter((sidecar) => namespaceOf(sidecar) === root)].find(({ spec }) => !spec.workloadSelector)
  );
}

/** Whether a Sidecar lets the pod see a host that is declared in `namespace`. */
export function imports(
  { spec }: Sidecar,
  pod: Pod,
  { namespace, host, port }: { namespace: string; host: string; port: number },
): boolean {
  if (!spec.egress?.length) return true;
  const forPort = spec.egress.filter((listener) => listener.port?.number === port);
  const listeners = forPort.length > 0 ? forPort : spec.egress.filter((listener) => !listener.port);
  return listeners
    .flatMap(({ hosts = [] }) => hosts)
    .some((entry) => {
      const [from = "", pattern = ""] = entry.split("/");
      return ["*", namespace].includes(from === "." ? namespaceOf(pod) : from) && hostsMeet(pattern, host);
    });
}
