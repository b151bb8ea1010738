import { defineAnnotationRule } from "../../kube/annotation-rule.js";

export const istioAnnotationInvalid = defineAnnotationRule("istio", {
  title: "An Istio annotation is misspelt, misplaced or has a bad value",
  cause:
    "A workload is admitted whatever its template's annotations say. The injector then refuses each pod that has a bad list of ports or ranges, a bad quantity or a bad `proxy.istio.io/config`, so the rollout stalls. It passes over a key that it does not know, and a pod's annotation does nothing on the metadata of its Deployment.",
  fix: "Correct the key or the value. Put a pod's annotations in `spec.template.metadata.annotations`, and `networking.istio.io/exportTo` on the Service.",
});
