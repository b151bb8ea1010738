import { somePods } from "../../../mesh/kube/pods.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { allIntents } from "../../../mesh/linkerd/intent.js";
import { podsInOldMode } from "../../../mesh/linkerd/modes.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies, restart } from "../../wording.js";
import { proxiedRoutings } from "../subjects.js";
import { intentList } from "../wording.js";

export const proxyModeStale = defineRule({
  id: "linkerd/proxy-mode-stale",
  axis: "behavior",
  stage: "caller",
  stream: "get-profile",
  views: ["declared", "held"],
  isOfTransit: true,
  page: {
    title: "The caller's proxy still runs in the other mode",
    cause:
      "A proxy chooses between the ServiceProfile and outbound policy when it first calls a destination, and keeps that choice until it has had no connection to it for 5s. Under steady traffic, or with one open connection, creating or deleting a profile does not switch it, while both streams look right. The mode shows only in which metrics count its requests.",
    fix: "Restart those pods, or pause their calls for 5s.",
  },
  subjects: only(proxiedRoutings, ({ opaque, refusal }) => !opaque && !refusal),
  check(routing, evidence) {
    const { call, service, mode } = routing;
    const { ref, podCount, label } = call.caller;
    const intents = allIntents(call, service, evidence);
    if (!ref || intents.length === 0) return [];
    const stale = podsInOldMode(routing, evidence);
    if (stale.length === 0) return [];
    const stalePods = stale.map(({ pod }) => pod);
    return [
      {
        culprit: ref,
        alternatives: [...stalePods.map((pod) => refOf(pod)), ...intents.map((intent) => intent.ref)],
        effect: "inert",
        exposesFailure: true,
        message: `The proxy in ${somePods(stalePods, podCount)} of ${label} has called ${call.label} since before the profile was ${mode === "profile" ? "made, and still ignores it" : "removed, and still ignores routes and annotations"}: it goes without ${intentList(intents)}.`,
        evidence: stale.slice(0, 3).map(({ pod, proof }) => fromProxies([pod], proof)),
        help: "Restart it, or pause its calls for 5s: a proxy picks its mode only when it wakes.",
        kubectl: restart(ref, stalePods, podCount),
      },
    ];
  },
});
