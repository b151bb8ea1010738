import { tcpServicePorts } from "../../../mesh/kube/services.js";
import { allIntents } from "../../../mesh/linkerd/intent.js";
import { fixedProtocol, type PortProtocol } from "../../../mesh/linkerd/outbound-declared.js";
import { OPAQUE_PORTS } from "../../../mesh/linkerd/proxy.js";
import { portView } from "../../../mesh/linkerd/routing.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { proxiedRoutings } from "../subjects.js";
import { intentList, theCall } from "../wording.js";

export const opaqueBypassesConfig = defineRule({
  id: "linkerd/opaque-bypasses-config",
  axis: "behavior",
  stage: "route",
  stream: "outbound",
  views: ["declared"],
  page: {
    title: "The port is opaque, so no HTTP config applies",
    cause:
      "The caller's proxy does not read HTTP on a port that is in `config.linkerd.io/opaque-ports`, is among the mesh's default opaque ports, or has an `appProtocol` other than `http` or `kubernetes.io/h2c`: even `grpc` means opaque. Routes, retries and timeouts then do nothing.",
    fix: "Take the port out of the opaque list, or use `appProtocol: http` or `kubernetes.io/h2c`.",
  },
  subjects: only(proxiedRoutings, ({ opaque, refusal }) => opaque && !refusal),
  check({ call, service }, evidence) {
    const protocolOn = (port: number): PortProtocol | undefined => fixedProtocol({ ...portView(call, service), port });
    const fixed = protocolOn(call.port);
    // With no call named, the config may be there for another of the Service's ports.
    const isForOtherPort =
      !call.request && tcpServicePorts(service).some(({ port }) => protocolOn(port)?.protocol !== "opaque");
    const intents = allIntents(call, service, evidence).filter(({ needsHttp }) => needsHttp);
    if (fixed?.protocol !== "opaque" || isForOtherPort || intents.length === 0) return [];
    return [
      {
        culprit: fixed.source,
        alternatives: intents.map(({ ref }) => ref),
        effect: "inert",
        exposesFailure: true,
        message: `Port ${call.port} is opaque, so the proxy does not read HTTP and ${theCall(call)} goes without ${intentList(intents)}.`,
        evidence: [fromKubernetes(fixed.why)],
        help: fixed.source.field?.endsWith("appProtocol")
          ? `Set it to ${call.http2 ? "kubernetes.io/h2c" : "http"}, or remove it.`
          : `Set ${OPAQUE_PORTS} to a list without this port, on the Service and its pods.`,
      },
    ];
  },
});
