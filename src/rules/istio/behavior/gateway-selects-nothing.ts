import { optional } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { Labels } from "../../../evidence/kube-objects.js";
import { isApiGateway, type Server, serversOf } from "../../../mesh/istio/gateway/servers.js";
import { gatewayPods } from "../../../mesh/istio/gateways.js";
import { gatewayMembers } from "../../../mesh/istio/inventory/gateway-members.js";
import { refuseOtherClusters } from "../../../mesh/istio/inventory/sight.js";
import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { formatLabels } from "../../../mesh/kube/selectors.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { defineRule, type EvidenceLine } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { deadServers, judgedGateways } from "../gateway-object-subjects.js";
import {
  fromStatus,
  GATEWAY_SYMPTOMS,
  type GatewayFault,
  gatewayFinding,
  gatewayLabel,
  nameAt,
  type PassageAt,
  passagesEnding,
} from "../gateway-subjects.js";
import { judging } from "../object-subjects.js";

const RELABEL =
  "Give it the labels of the gateway's pods. istioctl labels them istio=ingressgateway, and Helm after the release's name.";

function labelsLine({ entry: { hop } }: PassageAt, selector: Labels): EvidenceLine[] {
  const theirs = Object.keys(selector).map((key) => `${key}=${hop?.pod.metadata.labels[key] ?? "(unset)"}`);
  return hop ? [fromKubernetes(`pod ${hop.pod.metadata.name} has ${theirs.join(",")}`)] : [];
}

function faultOf(passage: PassageAt, { gateway }: Server, evidence: Evidence): GatewayFault {
  const { entry, route, binding } = passage;
  const name = nameAt(gateway, entry);
  const rebinding = present(route && binding && refOf(route, binding.field));
  const [other] = optional(() => gatewayPods(gateway, evidence)) ?? [];
  const theirs = other && `gateway ${topOwner(other, evidence).name}`;
  if (isApiGateway(gateway)) {
    const [culprit = refOf(gateway), ...alternatives] = theirs
      ? [...rebinding, refOf(gateway)]
      : [refOf(gateway, "spec.gatewayClassName")];
    return {
      culprit,
      alternatives,
      cause: theirs
        ? `${name} is served by ${theirs}, and not by ${gatewayLabel(entry, evidence)}`
        : `${name} has no pod`,
      evidence: fromStatus(gateway.status?.conditions?.find(({ status }) => status !== "True")),
      help: theirs
        ? "Attach the route to this gateway too, or dial the other one."
        : "Check its class, and the Deployment that istiod makes for it.",
    };
  }
  const { selector = {} } = gateway.spec;
  const dialled = gatewayLabel(entry, evidence);
  const missed = theirs
    ? `picks ${theirs}, and not ${dialled}`
    : entry.unread
      ? `does not fit the usual labels of ${dialled}`
      : "matches no gateway pod";
  return {
    culprit: refOf(gateway, "spec.selector"),
    alternatives: theirs ? rebinding : [],
    cause: `The selector of ${name}, ${formatLabels(selector)}, ${missed}`,
    evidence: labelsLine(passage, selector),
    help: RELABEL,
  };
}

export const gatewaySelectsNothing = defineRule({
  id: "istio/gateway-selects-nothing",
  axis: "behavior",
  stage: "route",
  stream: "lds",
  views: ["declared"],
  explains: GATEWAY_SYMPTOMS,
  page: {
    title: "The Gateway for the host does not configure the gateway that is dialled",
    cause:
      "Its selector matches no pod, or the pods of another gateway. Nothing then listens on its port or, where other Gateways use that port, the host gets 404. For a gateway that you may not read, the selector is compared with the labels that istioctl and Helm give a gateway of that name, and only `--status` makes that a finding. From the objects alone, it is an error if a route is bound to the Gateway, and otherwise a warning.",
    fix: "Give the selector the labels of the gateway's pods.",
  },
  subjects: passagesEnding("selector"),
  check(passage, evidence) {
    return passage.server ? gatewayFinding(passage.entry, faultOf(passage, passage.server, evidence)) : [];
  },
  alone: judging(judgedGateways, (subject, evidence) => {
    const { object, vantage } = subject;
    if (gatewayMembers(object, evidence).length > 0) return [];
    refuseOtherClusters(vantage, evidence);
    const labels = formatLabels(object.spec.selector ?? {});
    const cause = `The selector of ${shortName(refOf(object))}, ${labels}, matches no gateway pod`;
    return [
      {
        culprit: refOf(object, "spec.selector"),
        ...deadServers(serversOf(object, evidence), subject, cause, evidence),
        restsOnAbsence: true,
        evidence: [fromKubernetes("no gateway pod or workload in any namespace has those labels")],
        help: RELABEL,
      },
    ];
  }),
});
