import { defineRule, only } from "../../rule.js";
import { checkCertain, endingDraft, traces } from "../call-subjects.js";

export const callAnswered = defineRule({
  id: "envoy/call-answered",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["held"],
  page: {
    title: "The route answers with an error by itself",
    cause:
      "The first route that matches has a direct_response of 400 or more, or redirects to the same URL, so no backend sees the call.",
    fix: "Remove that route, narrow its match, or put the intended route before it.",
  },
  subjects: only(
    traces,
    ({ trace }) => trace.ending?.why === "direct-response" || trace.ending?.why === "redirect-loop",
  ),
  check(subject) {
    const { ending } = subject.trace;
    if (!ending || (ending.why === "direct-response" && (ending.status ?? 0) < 400)) return [];
    checkCertain(subject, ending);
    return [
      endingDraft(subject, ending, "If that is not meant, narrow its match or put the intended route before it."),
    ];
  },
});
