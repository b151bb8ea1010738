import { defineAnnotationRule } from "../../kube/annotation-rule.js";

export const linkerdAnnotationInvalid = defineAnnotationRule("linkerd", {
  title: "A Linkerd annotation is misspelt, misplaced or has a bad value",
  cause:
    "No validator reads annotations. The injector passes over a key that it does not know and most values that it cannot parse. A bad `linkerd.io/inject` leaves the pod without a proxy, and a bad subnet or list of ports can keep it from starting. A pod's annotation does nothing on the metadata of its Deployment.",
  fix: "Correct the key or the value. Put a pod's annotations in `spec.template.metadata.annotations`, and those for retries, timeouts and circuit breaking on the Service.",
});
