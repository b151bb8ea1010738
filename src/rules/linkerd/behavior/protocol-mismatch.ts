import { refOf, shortName, withField } from "../../../mesh/kube/refs.js";
import { fixedProtocol } from "../../../mesh/linkerd/outbound-declared.js";
import { portView } from "../../../mesh/linkerd/routing.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { proxiedRoutings } from "../subjects.js";

export const protocolMismatch = defineRule({
  id: "linkerd/protocol-mismatch",
  axis: "behavior",
  stage: "route",
  stream: "outbound",
  views: ["declared"],
  page: {
    title: "The port expects another protocol",
    cause:
      "A GRPCRoute or `appProtocol: kubernetes.io/h2c` makes a port HTTP/2, and `appProtocol: http` makes it HTTP/1. The caller's proxy then skips detection, and drops a connection that speaks anything else. An ingress-mode proxy has no route for HTTP on an opaque port. `http://` means HTTP/1 here; write `h2c://` for HTTP/2.",
    fix: "Limit the GRPCRoute to the gRPC port with `parentRefs[].port`, or correct the `appProtocol`.",
  },
  subjects: only(proxiedRoutings, ({ refusal }) => refusal === "protocol"),
  check({ call, service, policy }) {
    const fixed = fixedProtocol(portView(call, service));
    const route = policy?.protocol === "grpc" && !fixed ? policy.routes[0]?.source : undefined;
    const expected =
      policy?.protocol === "http1"
        ? "HTTP/1"
        : policy?.protocol === "opaque" || policy?.protocol === "tls"
          ? "opaque traffic"
          : "HTTP/2";
    const spoken = call.protocol === "tcp" ? "is not HTTP" : call.http2 ? "speaks HTTP/2" : "speaks HTTP/1";
    return [
      {
        culprit: route ? withField(route, "spec.parentRefs") : (fixed?.source ?? refOf(service)),
        alternatives: [refOf(service)],
        effect: "fails",
        seenAs: call.caller.ingressMode ? ["500", "502", "Internal"] : ["reset", "400", "Unavailable", "Internal"],
        message: `The caller's proxy expects ${expected} on ${call.label} and this call ${spoken}, so it fails without reaching the server.`,
        evidence: [
          fromKubernetes(
            route
              ? `${shortName(route)} is attached to this port`
              : (fixed?.why ?? "a TCP or TLS route is attached to this port"),
          ),
        ],
        help: `${route ? "Attach the GRPCRoute to the gRPC port only." : "Correct the port's protocol."}${expected === "HTTP/2" && call.protocol === "http" ? " If the caller does speak HTTP/2, write the call as h2c://." : ""}`,
      },
    ];
  },
});
