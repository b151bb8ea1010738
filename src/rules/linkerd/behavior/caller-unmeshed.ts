import { allIntents } from "../../../mesh/linkerd/intent.js";
import { defineRule, only } from "../../rule.js";
import { serviceRoutings } from "../subjects.js";
import { unproxiedCaller } from "../unproxied-caller.js";
import { intentList, theCall } from "../wording.js";

export const callerUnmeshed = defineRule({
  id: "linkerd/caller-unmeshed",
  axis: "behavior",
  stage: "caller",
  stream: "outbound",
  views: ["declared"],
  page: {
    title: "The caller has no proxy, so routes, retries and timeouts never apply",
    cause:
      "All of them run in the caller's proxy. A pod without one, or one that skips this port, reaches the Service through kube-proxy.",
    fix: "Inject the caller and restart it, or stop skipping the port.",
  },
  subjects: only(serviceRoutings, ({ call, refusal }) => call.destination.type === "service" && !refusal),
  check({ call, service }, evidence) {
    const unproxied = unproxiedCaller(call, evidence);
    const intents = unproxied ? allIntents(call, service, evidence) : [];
    if (!unproxied || intents.length === 0) return [];
    const { why, ...draft } = unproxied;
    return [
      {
        ...draft,
        alternatives: intents.map(({ ref }) => ref),
        effect: "inert",
        exposesFailure: true,
        message: `${why}, so ${theCall(call)} goes without ${intentList(intents)}.`,
      },
    ];
  },
});
