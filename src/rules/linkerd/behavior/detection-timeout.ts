import type { Evidence } from "../../../evidence/evidence.js";
import { annotationField, refOf } from "../../../mesh/kube/refs.js";
import { annotationSource } from "../../../mesh/kube/workloads.js";
import { readyHopsOf } from "../../../mesh/linkerd/answers.js";
import { inbound, outbound } from "../../../mesh/linkerd/counters.js";
import { isHintedOpaque } from "../../../mesh/linkerd/gates.js";
import { type Tally, total } from "../../../mesh/linkerd/held.js";
import { readsHttp } from "../../../mesh/linkerd/inbound.js";
import { declaredInbound, type PodPortView } from "../../../mesh/linkerd/inbound-declared.js";
import { podsOf } from "../../../mesh/linkerd/legs.js";
import { OPAQUE_PORTS } from "../../../mesh/linkerd/proxy.js";
import { sawOneOf } from "../../../mesh/statuses.js";
import { plural } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { routings } from "../subjects.js";

function isOpaqueOnPod(view: PodPortView, evidence: Evidence): boolean {
  return isHintedOpaque(view) || !readsHttp(declaredInbound(view, evidence));
}

export const detectionTimeout = defineRule({
  id: "linkerd/detection-timeout",
  axis: "behavior",
  stage: "route",
  stream: "outbound",
  views: ["declared", "held"],
  page: {
    title: "Each connection waits 10s for protocol detection",
    cause:
      "The port is not opaque, so a proxy waits for the client's first bytes. Where the server speaks first, as MySQL and SMTP do, none come. The proxy has never found HTTP on this port, and at least half of its detections there have timed out, or some have and `--status` is `timeout`.",
    fix: "Add the port to `config.linkerd.io/opaque-ports` on the Service and on its pods.",
  },
  subjects: only(
    routings,
    ({ call, policy, refusal }) =>
      call.protocol !== "http" && call.protocol !== "grpc" && !refusal && (policy?.protocol ?? "detect") === "detect",
  ),
  check({ call, mode }, evidence) {
    const hops = readyHopsOf(call, evidence);
    const [hop] = hops;
    const { caller, destination } = call;
    // Calls to pod addresses share one counter, so only a named call can be tied to it.
    if (
      !hop ||
      (mode === "direct" && (call.origin !== "named" || isOpaqueOnPod({ install: call.install, ...hop }, evidence)))
    )
      return [];
    const pods = caller.proxied ? caller.pods : podsOf(hops);
    const detections = (isResult: (result: string) => boolean): Tally =>
      total(
        pods,
        caller.proxied ? outbound.detections(call, isResult) : inbound.detections(hop.port, isResult),
        evidence,
      );
    const timedOut = detections((result) => result === "read_timeout");
    // An idle connection in a pool times out too, so the timeouts must be the rule, unless the caller has just met one.
    const prompt = sawOneOf(call, ["timeout"]) ? 0 : detections((result) => result === "not_http").count;
    if (timedOut.count < Math.max(1, prompt) || detections((result) => result.startsWith("http")).count > 0) return [];
    const onPods = annotationSource(hop.pod, OPAQUE_PORTS, evidence);
    return [
      {
        culprit:
          mode !== "direct" && "service" in destination
            ? refOf(destination.service, annotationField(OPAQUE_PORTS))
            : onPods,
        alternatives: [onPods],
        effect: call.origin === "named" ? "fails" : "later",
        seenAs: ["timeout", "reset"],
        message: `${call.label} is not marked opaque and its clients do not speak first, so each connection waits 10s for protocol detection.`,
        evidence: [
          fromProxies(timedOut.pods, `${plural(timedOut.count, "detection")} there timed out, and none found HTTP`),
        ],
        help: `List ${call.port} in ${OPAQUE_PORTS} on the Service, and ${hop.port} on its pods.`,
      },
    ];
  },
});
