import { type ObjectRef, withField } from "../../../mesh/kube/refs.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { happening, readyHopsOf } from "../../../mesh/linkerd/answers.js";
import { outbound } from "../../../mesh/linkerd/counters.js";
import type { Counter } from "../../../mesh/linkerd/held.js";
import { describeTimeouts } from "../../../mesh/linkerd/outbound.js";
import type { Routing } from "../../../mesh/linkerd/routing.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { formatDuration } from "../../../support/duration.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { proxiedRoutings } from "../subjects.js";
import { answer } from "../wording.js";

function timeoutOf({
  call,
  translation,
  choices: [choice],
}: Routing): { text: string; culprit: ObjectRef; counter: Counter } | undefined {
  const { profileRoute, policyRoute, rule } = choice ?? {};
  const profile = translation?.profile?.source;
  if (profile && profileRoute?.timeoutMs) {
    const culprit = withField(profile, `spec.routes[${profileRoute.index}].timeout`);
    return {
      text: `timeout ${formatDuration(profileRoute.timeoutMs)}`,
      culprit,
      counter: outbound.profileTimeouts(call, profileRoute.name),
    };
  }
  const text = rule && describeTimeouts(rule.timeouts).join(", ");
  const culprit = rule?.timeoutSource ?? policyRoute?.source;
  return text && culprit ? { text, culprit, counter: outbound.policyTimeouts(call, policyRoute?.name) } : undefined;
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
  subjects: only(proxiedRoutings, ({ call }) => call.request !== undefined),
  check(routing, evidence) {
    const { call, mode, choices } = routing;
    const timeout = timeoutOf(routing);
    const cut =
      timeout && happening(call, { pods: call.caller.pods, counter: timeout.counter }, SEEN_AS.timedOut, evidence);
    if (!timeout || !cut) return [];
    return [
      {
        culprit: timeout.culprit,
        alternatives: readyHopsOf(call, evidence).map(({ pod }) => topOwner(pod, evidence)),
        stream: mode === "profile" ? "get-profile" : "outbound",
        effect: "fails",
        seenAs: SEEN_AS.timedOut,
        message: `Calls on ${choices[0]?.label} outlast its ${timeout.text}, so the caller's proxy answers ${answer(call, "504", "DeadlineExceeded")}.`,
        evidence: [fromProxies(cut.pods, `timeouts on that route: ${cut.text}`)],
        help: "Raise the timeout, or find out why the backend is slow.",
      },
    ];
  },
});
