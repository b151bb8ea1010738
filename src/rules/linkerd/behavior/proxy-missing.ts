import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { INJECT, injectionSource } from "../../../mesh/linkerd/injection.js";
import { defineMissingProxyRule } from "../../kube/missing-proxy.js";

export const proxyMissing = defineMissingProxyRule({
  id: "linkerd/proxy-missing",
  page: {
    title: "Pods that should be injected have no proxy",
    cause:
      "They were made before the annotation was set, or while the injector could not be called: its webhook fails open by default. The injector also passes over a pod with `automountServiceAccountToken: false`. `check` and `validate` report this; `diagnose` reports what it does to the call.",
    fix: "Restart the pods. For a workload that is meant to stay outside the mesh, annotate its template with `linkerd.io/inject: disabled`.",
  },
  askedBy(pod, namespace) {
    const source = injectionSource(pod, namespace);
    return source && `${shortName(refOf(source))} has ${INJECT}: ${source.metadata.annotations[INJECT]}`;
  },
  help: "If the new ones have none either, check the proxy-injector, and that they mount a ServiceAccount token.",
});
