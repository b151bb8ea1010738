import { configOf } from "../../../mesh/envoy/config.js";
import { listenerLabel } from "../../../mesh/envoy/passage.js";
import { dumpOf } from "../../../mesh/envoy/sync.js";
import { Unmodelled } from "../../../support/errors.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { endings, proxyRef } from "../call-subjects.js";

export const NO_LISTENER = "listener/";
const IF_MAPPED = "If the port is mapped on the way, as by Docker or a Service, name the listener with --listener.";

export const callNoListener = defineRule({
  id: "envoy/call-no-listener",
  axis: "behavior",
  stage: "caller",
  stream: "lds",
  views: ["held"],
  page: {
    title: "No listener is on the address that the call dials",
    cause:
      "The connection is refused. A listener that is warming, or whose first version was rejected, takes no connections.",
    fix: `Dial a listener's address, or add a listener. ${IF_MAPPED}`,
  },
  subjects: endings("no-listener"),
  check({ question: { target, status, listener }, proxy }, evidence) {
    const listeners = configOf(dumpOf(proxy, evidence)).all("lds").map(listenerLabel);
    const others = listeners.length > 0 ? `it listens only with ${listOf(listeners, 6)}` : "it has no active listener";
    const where = listener === undefined ? `on ${target.host} port ${target.port}` : `at ${listener}`;
    if (status?.type === "http" && listeners.length > 0)
      throw new Unmodelled("listener", `something answered, yet no listener is ${where}: ${others}`, IF_MAPPED);
    return [
      {
        culprit: proxyRef(proxy),
        message: `The connection is refused, because no listener is ${where}.`,
        effect: "fails",
        seenAs: ["reset", "Unavailable"],
        scopes: [NO_LISTENER],
        evidence: [{ source: proxy.name, detail: others }],
        help: `Dial a listener's address, or add a listener. ${IF_MAPPED}`,
      },
    ];
  },
});
