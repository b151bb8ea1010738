import { inspect } from "../../../mesh/envoy/trace/listener.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { endingDraft, endings } from "../call-subjects.js";

export const callNoChain = defineRule({
  id: "envoy/call-no-chain",
  axis: "behavior",
  stage: "route",
  stream: "lds",
  views: ["held"],
  page: {
    title: "No filter chain takes the connection",
    cause:
      "Envoy closes it. It narrows the chains by one criterion after another and never goes back, so a chain that fits can lose to a closer one that then does not. Without the TLS inspector it sees no SNI.",
    fix: "Widen a filter_chain_match, add the TLS inspector, or add a default_filter_chain.",
  },
  subjects: endings("no-chain"),
  check(subject) {
    const { listener, arrival } = subject.trace;
    const { transport, sni, protocols } = inspect(listener?.body ?? {}, arrival);
    const matches = (listener?.body.filter_chains ?? []).map((chain) => JSON.stringify(chain.filter_chain_match ?? {}));
    const seen = [
      `it sees ${transport}, ${sni ? `SNI ${sni}` : "no SNI"} and ${protocols.length > 0 ? `ALPN ${protocols.join()}` : "no ALPN"}`,
      ...(listener?.body.filter_chain_matcher ? [] : [`its chains match ${listOf(matches)}`]),
    ];
    const help =
      arrival.tls.length > 0 && transport !== "tls"
        ? "Add the TLS inspector to listener_filters: without it Envoy sees neither TLS nor its SNI."
        : "Widen a filter_chain_match, or add a default_filter_chain.";
    return [endingDraft(subject, subject.ending, help, seen)];
  },
});
