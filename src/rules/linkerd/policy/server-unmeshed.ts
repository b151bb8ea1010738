import { somePods } from "../../../mesh/kube/pods.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { annotationSource } from "../../../mesh/kube/workloads.js";
import { viewOf } from "../../../mesh/linkerd/gates.js";
import { serversOn } from "../../../mesh/linkerd/inbound-declared.js";
import { hopsOf, podsOf } from "../../../mesh/linkerd/legs.js";
import { isMeshed, PROXY_CONTAINER, proxiesInbound, SKIP_INBOUND_PORTS } from "../../../mesh/linkerd/proxy.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { legs } from "../subjects.js";

export const serverUnmeshed = defineRule({
  id: "linkerd/server-unmeshed",
  axis: "policy",
  stage: "server",
  stream: "inbound",
  views: ["declared"],
  page: {
    title: "A Server selects pods that have no proxy on that port",
    cause:
      "Policy is enforced by the server's own proxy. A pod without one, or one that skips the port, takes every call in plaintext, whatever the Server says.",
    fix: "Inject the workload and restart it, or stop skipping the port.",
  },
  subjects: legs,
  check(leg, evidence) {
    const { hops, podCount } = hopsOf(leg, evidence);
    const exposed = hops.filter(
      (hop) => hop.ready && !proxiesInbound(hop.pod, hop.port) && serversOn(viewOf(leg, hop), evidence).length > 0,
    );
    const [hop] = exposed;
    const [server] = hop ? serversOn(viewOf(leg, hop), evidence) : [];
    if (!hop || !server) return [];
    const skips = isMeshed(hop.pod);
    return [
      {
        culprit: annotationSource(hop.pod, skips ? SKIP_INBOUND_PORTS : "linkerd.io/inject", evidence),
        alternatives: [refOf(server)],
        effect: "inert",
        message: `Server ${server.metadata.name} is not enforced in ${somePods(podsOf(exposed), podCount)} behind ${leg.label}: anyone can call there, in plaintext.`,
        evidence: [
          fromKubernetes(
            `pod ${hop.pod.metadata.name} ${skips ? `skips inbound port ${hop.port}` : `has no ${PROXY_CONTAINER} container`}`,
          ),
        ],
        help: skips ? "Stop skipping the port." : "Set linkerd.io/inject to enabled, and restart the pods.",
      },
    ];
  },
});
