import { defineRule } from "../../rule.js";
import { endingDraft, endings } from "../call-subjects.js";

export const callUnreadable = defineRule({
  id: "envoy/call-unreadable",
  axis: "behavior",
  stage: "route",
  stream: "lds",
  views: ["held"],
  page: {
    title: "The connection manager refuses the call before it is routed",
    cause:
      "The call is TLS, another protocol or another version of HTTP than the listener speaks, or has a path, a header or a size that the listener is set to reject.",
    fix: "Change the call, or the connection manager's setting.",
  },
  subjects: endings("not-http", "bad-request"),
  check(subject) {
    const isProtocol = subject.ending.why === "not-http";
    const help = isProtocol
      ? "Call it in the protocol that it speaks, or give the chain a transport_socket or codec_type that fits."
      : "Change the request, or that setting.";
    const draft = endingDraft(subject, subject.ending, help);
    // Before it hangs up, an HTTP/1 codec answers what it cannot parse with 400.
    return [{ ...draft, seenAs: [...(draft.seenAs ?? []), "400"] }];
  },
});
