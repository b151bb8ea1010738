import type { Extension, Sidecar } from "../../../evidence/istio/objects.js";
import { SIDECARS, TELEMETRIES, WASM_PLUGINS } from "../../../evidence/istio/resources.js";
import { namespaceOf } from "../../../mesh/istio/declared.js";
import { defineObjectRule } from "../../rule.js";
import { judged, withinSight } from "../object-subjects.js";
import { rangeOf, selectingNothing } from "../stray-selector.js";

export const configSelectsNothing = defineObjectRule({
  id: "istio/config-selects-nothing",
  axis: "behavior",
  stage: "caller",
  views: ["declared"],
  page: {
    title: "A Sidecar, a Telemetry or a WasmPlugin selects no workload",
    cause:
      "Its selector matches no pod, workload template or WorkloadEntry, so no proxy is given it. Only a WasmPlugin in the root namespace selects pods in other namespaces.",
    fix: "Copy the labels from the pods, and keep the object in their namespace.",
  },
  subjects: judged<Sidecar | Extension>(SIDECARS, TELEMETRIES, WASM_PLUGINS),
  check: withinSight((subject, evidence) => {
    const { object } = subject;
    const range = object.kind === "WasmPlugin" ? rangeOf(subject, evidence) : namespaceOf(object);
    const { spec } = object;
    if ("workloadSelector" in spec)
      return selectingNothing(subject, "spec.workloadSelector", spec.workloadSelector?.labels, range, evidence);
    return "selector" in spec
      ? selectingNothing(subject, "spec.selector", spec.selector?.matchLabels, range, evidence)
      : [];
  }),
});
