import { type ObjectRef, withField } from "../../../mesh/kube/refs.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { happening, readyHopsOf } from "../../../mesh/linkerd/answers.js";
import { outbound } from "../../../mesh/linkerd/counters.js";
import type { Counter } from "../../../mesh/linkerd/held.js";
import { describeTimeouts } from "../../../mesh/linkerd/outbound.js";
import type { Routing } from "../../../mesh/linkerd/routing.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { formatDuration } from "../../../support/duration.js";
import { defineRule, expand } from "../../rule.js";
import { fromProxies, present } from "../../wording.js";
import { proxiedRoutings } from "../subjects.js";
import { answer } from "../wording.js";

interface Timeout {
  /** Of the route. */
  label: string;
  text: string;
  culprit: ObjectRef;
  counter: Counter;
}

/** The timeout of the route that the call takes or, with no request named, of each that it may take. */
function timeoutsOf({ call, mode, translation, choices }: Routing): Timeout[] {
  const { source, routes = [] } = translation?.profile ?? {};
  if (mode === "profile" && source)
    return (call.request ? present(choices[0]?.profileRoute) : routes).flatMap(({ index, name, timeoutMs }) =>
      timeoutMs
        ? {
            label: `route "${name}"`,
            text: `timeout ${formatDuration(timeoutMs)}`,
            culprit: withField(source, `spec.routes[${index}].timeout`),
            counter: outbound.profileTimeouts(call, name),
          }
        : [],
    );
  return choices.flatMap(({ label, policyRoute, rule }) => {
    const text = rule && describeTimeouts(rule.timeouts).join(", ");
    const culprit = rule?.timeoutSource ?? policyRoute?.source;
    return text && culprit ? { label, text, culprit, counter: outbound.policyTimeouts(call, policyRoute?.name) } : [];
  });
}

export const timeoutExceeded = defineRule({
  id: "linkerd/timeout-exceeded",
  axis: "behavior",
  stage: "route",
  views: ["declared", "held"],
  page: {
    title: "The route's timeout is cutting calls",
    cause:
      "The caller's proxy counts timeouts on this call's route, and either the count grew between two samples, or `--status` is 504 and the application never gave one. In a profile the timeout covers all tries together.",
    fix: "Raise the timeout, or find out why the backend is slow.",
  },
  subjects: expand(proxiedRoutings, (routing) =>
    routing.call.request || routing.call.origin === "observed"
      ? timeoutsOf(routing).map((timeout) => ({ ...routing, timeout }))
      : [],
  ),
  check({ call, mode, timeout }, evidence) {
    const cut = happening(call, { pods: call.caller.pods, counter: timeout.counter }, SEEN_AS.timedOut, evidence);
    if (!cut) return [];
    return [
      {
        culprit: timeout.culprit,
        alternatives: readyHopsOf(call, evidence).map(({ pod }) => topOwner(pod, evidence)),
        stream: mode === "profile" ? "get-profile" : "outbound",
        // Among many calls, a few are meant to meet their timeout.
        effect: call.request ? "fails" : "later",
        seenAs: SEEN_AS.timedOut,
        message: `Calls on ${timeout.label} outlast its ${timeout.text}, so the caller's proxy answers ${answer(call, "504", "DeadlineExceeded")}.`,
        evidence: [fromProxies(cut.pods, `timeouts on that route: ${cut.text}`)],
        help: "Raise the timeout, or find out why the backend is slow.",
      },
    ];
  },
});
