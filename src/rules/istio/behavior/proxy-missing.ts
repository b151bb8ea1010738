import { injectionSource } from "../../../mesh/istio/injection.js";
import { isAmbient } from "../../../mesh/istio/proxy.js";
import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { defineMissingProxyRule } from "../../kube/missing-proxy.js";

export const proxyMissing = defineMissingProxyRule({
  id: "istio/proxy-missing",
  page: {
    title: "Pods that should be injected have no sidecar",
    cause:
      "They were made before the label was set, or it names a revision or tag that no injector serves. The injector's `policy` and `neverInjectSelector` are heeded where its ConfigMap can be read. `check` and `validate` report this; `diagnose` reports what it does to the call.",
    fix: 'Restart the pods. For a workload that is meant to stay outside the mesh, label its template `sidecar.istio.io/inject: "false"`.',
  },
  askedBy(pod, namespace, { meshNamespace }, evidence) {
    const mode = [pod, namespace].map(({ metadata }) => metadata.labels["istio.io/dataplane-mode"]).find(Boolean);
    if (isAmbient(pod) || mode === "ambient") return undefined;
    const [source, label = ""] = injectionSource(pod, namespace, meshNamespace, evidence) ?? [];
    return source && `${shortName(refOf(source))} has the label ${label}=${source.metadata.labels[label]}`;
  },
  help: "If the new ones have none either, check that an injector serves that revision: istioctl x check-inject.",
});
