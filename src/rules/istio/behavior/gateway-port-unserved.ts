import { serversOf } from "../../../mesh/istio/gateway/servers.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import {
  describeServer,
  GATEWAY_SYMPTOMS,
  gatewayFinding,
  gatewayLabel,
  nameAt,
  passagesEnding,
} from "../gateway-subjects.js";
import { ownerOf } from "../wording.js";

export const gatewayPortUnserved = defineRule({
  id: "istio/gateway-port-unserved",
  axis: "behavior",
  stage: "route",
  stream: "lds",
  views: ["declared"],
  explains: GATEWAY_SYMPTOMS,
  page: {
    title: "The Gateway has no server on the port that is dialled",
    cause:
      "A gateway listens only where a Gateway has a server. A server's port is that of the gateway's Service, which istiod translates to the pod's. meshdx cannot see a load balancer that changes the port or ends TLS: give it the call as it reaches the Service.",
    fix: "Add a server for that port, or dial one that has a server.",
  },
  subjects: passagesEnding("port"),
  check({ entry, server, site }, evidence) {
    const { port, hop } = entry;
    const help = "Add a server on that port, or dial one that has a server.";
    if (server) {
      const { gateway, field } = server;
      return gatewayFinding(entry, {
        culprit: refOf(gateway, `${field}.port`),
        cause: `${nameAt(gateway, entry)} has no server on port ${port}`,
        evidence: [fromKubernetes(`it has ${listOf(serversOf(gateway, evidence).map(describeServer))}`)],
        help,
      });
    }
    if (!hop) return [];
    return gatewayFinding(entry, {
      culprit: ownerOf(hop, evidence),
      cause: `No Gateway configures ${gatewayLabel(entry, evidence)}`,
      evidence: [fromKubernetes(`no Gateway selects pod ${hop.pod.metadata.name}, and none lists ${site.host}`)],
      help: "Create a Gateway whose selector has this workload's labels, and bind a route to it.",
    });
  },
});
