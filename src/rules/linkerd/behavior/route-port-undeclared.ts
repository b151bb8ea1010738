import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { servicePort, tcpServicePorts } from "../../../mesh/kube/services.js";
import { readyHopsOf } from "../../../mesh/linkerd/answers.js";
import { isAttached, refersTo } from "../../../mesh/linkerd/route-objects.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { candidateRoutes } from "../route-candidates.js";
import { proxiedRoutings } from "../subjects.js";

export const routePortUndeclared = defineRule({
  id: "linkerd/route-port-undeclared",
  axis: "behavior",
  stage: "route",
  stream: "outbound",
  views: ["declared"],
  explains: ["linkerd/no-route"],
  page: {
    title: "A route is attached to a port that the Service lacks",
    cause:
      "A parent's `port` is the Service's port, not the container's. With any other number the route is Accepted and does nothing.",
    fix: "Use one of the Service's ports, or leave `port` out.",
  },
  subjects: proxiedRoutings,
  check(routing, evidence) {
    const { call, service } = routing;
    const parent = { kind: "Service" as const, ...service.metadata };
    const targetPorts = readyHopsOf(call, evidence).map(({ port }) => port);
    // On a Service with several ports, only the container port behind this one shows that it was meant.
    const isMeant = (port: number | undefined): boolean =>
      port !== undefined &&
      !servicePort(service, port) &&
      (!call.request || tcpServicePorts(service).length === 1 || targetPorts.includes(port));
    return candidateRoutes(routing, evidence).flatMap((route) => {
      const refs = route.spec.parentRefs ?? [];
      const index = refs.findIndex((ref) => refersTo(route, ref, parent) && isMeant(ref.port));
      if (index < 0 || isAttached(route, { ...parent, port: call.port })) return [];
      return [
        {
          culprit: refOf(route, `spec.parentRefs[${index}].port`),
          effect: "inert",
          exposesFailure: true,
          message: `${shortName(refOf(route))} is attached to port ${refs[index]?.port}, which Service ${parent.name} lacks, so it applies to no call.`,
          evidence: [
            fromKubernetes(
              `the Service's ports are ${listOf(tcpServicePorts(service).map(({ port }) => String(port)))}`,
            ),
          ],
          help: "Use the Service's own port, not the container's.",
        },
      ];
    });
  },
});
