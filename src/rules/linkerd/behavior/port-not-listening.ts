import { flatMapTogether } from "../../../evidence/attempt.js";
import { isUndeclared, somePods } from "../../../mesh/kube/pods.js";
import { presentFailures } from "../../../mesh/linkerd/deliveries.js";
import { type Hop, hopsOf, podsOf } from "../../../mesh/linkerd/legs.js";
import { proxiesInbound } from "../../../mesh/linkerd/proxy.js";
import { defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { legs } from "../subjects.js";
import { answer } from "../wording.js";
import { wrongPort } from "../wrong-port.js";

export const portNotListening = defineRule({
  id: "linkerd/port-not-listening",
  axis: "behavior",
  stage: "server",
  stream: "get",
  views: ["declared", "held"],
  explains: ["linkerd/endpoints-unreachable", "linkerd/circuit-open"],
  page: {
    title: "Nothing listens on the pod's port",
    cause:
      "The call reaches the pod, and its proxy is refused by the application: the targetPort is wrong, or the application listens only on 127.0.0.1. The proxy answers 502 and counts it like the application's own, so only its log tells them apart.",
    fix: "Point the Service at the port that the application listens on, or make the application listen on the pod's address.",
  },
  subjects: legs,
  check(leg, evidence) {
    const { call, label } = leg;
    const { hops, podCount } = hopsOf(leg, evidence);
    const refuses = ({ ready, pod, port }: Hop): boolean =>
      ready &&
      proxiesInbound(pod, port) &&
      presentFailures(call, { pod, port }, evidence).some(({ cause }) => cause === "refused");
    const refusing = flatMapTogether(hops, (hop) => (refuses(hop) ? [hop] : []));
    const [hop] = refusing;
    if (!hop) return [];
    const { declared, ...draft } = wrongPort(leg, hop, evidence);
    return [
      {
        ...draft,
        effect: "fails",
        seenAs: ["502", "Unavailable"],
        message: `Nothing listens on port ${hop.port}${isUndeclared(hop) ? "" : ` in ${somePods(podsOf(refusing), podCount)}`} behind ${label}, so the server's proxy answers ${answer(call, "502", "Unavailable")}.`,
        evidence: [fromProxies(podsOf(refusing), "logs Connection refused from its own application"), declared],
      },
    ];
  },
});
