import { type Branch, serviceOf } from "../../../mesh/istio/branches.js";
import { type Hop, proxyName } from "../../../mesh/istio/hops.js";
import { declaredProtocol, protocolField } from "../../../mesh/istio/hosts.js";
import { type Journey, journeyOf } from "../../../mesh/istio/journey.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { servicePort } from "../../../mesh/kube/services.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { calls } from "../subjects.js";

interface Mismatch {
  hop: Hop;
  behind: Branch | undefined;
  outcome: string;
  seen: string;
}

/** gRPC needs HTTP/2 all the way, and a cluster speaks what its Service's port is declared as. */
function downgrade({ links }: Journey): Mismatch | undefined {
  const link = links
    .map((each) => (each.ok ? each.value : undefined))
    .find((each) => each?.branch.hop?.trace.isHttp && each.visits[0]?.arrival.request?.http2 === false);
  const hop = link?.branch.hop;
  return (
    hop && {
      hop,
      behind: link.branch,
      outcome: `${proxyName(hop)} sends gRPC on as HTTP/1.1, which a gRPC server refuses`,
      seen: `cluster ${link.branch.leg?.name} does not speak HTTP/2`,
    }
  );
}

function notHttp({ hops }: Journey): Mismatch | undefined {
  const hop = hops
    .map((each) => (each.ok ? each.value : undefined))
    .find((each) => each?.role !== "gateway" && ["not-http", "no-chain"].includes(each?.trace.ending?.why ?? ""));
  return (
    hop && {
      hop,
      behind: hop.link?.branch,
      outcome: `${proxyName(hop)} expects plain HTTP there and closes the connection`,
      seen: hop.trace.ending?.detail ?? "",
    }
  );
}

export const protocolMismatch = defineRule({
  id: "istio/protocol-mismatch",
  axis: "behavior",
  stage: "route",
  stream: "lds",
  views: ["declared", "held"],
  explains: ["istio/mtls-required"],
  page: {
    title: "The Service's port is declared as another protocol than the call's",
    cause:
      "istiod reads a port's protocol from its `appProtocol`, or else from the start of its name. On an HTTP port the proxies cannot carry TLS or another protocol, and they turn HTTP/2 into HTTP/1.1, which breaks gRPC.",
    fix: "Set `appProtocol`, or name the port grpc, http2, https or tcp, with any suffix after a hyphen.",
  },
  subjects: only(calls, ({ origin, target }) => origin === "named" && target.protocol !== "http"),
  check(call, evidence) {
    const { destination, target } = call;
    const found = (target.protocol === "grpc" ? downgrade : notHttp)(journeyOf(call, evidence));
    if (!found) return [];
    const dialled = "service" in destination ? { service: destination.service, port: target.port } : undefined;
    const { service, port = 0 } = (found.behind && serviceOf(found.behind, evidence)) ?? dialled ?? {};
    const declared = service && servicePort(service, port);
    const protocol = declared && declaredProtocol(declared);
    if (
      !service ||
      !declared ||
      !protocol ||
      protocol === "tcp" ||
      (protocol === "http2" && target.protocol === "grpc")
    )
      return [];
    const wanted = target.scheme === "tcp" ? "tcp" : target.scheme === "https" ? "https" : "grpc";
    return [
      {
        culprit: refOf(service, protocolField(service, port)),
        effect: "fails",
        seenAs: ["reset", "400", "502", "503", "Unavailable", "Unknown", "Internal", "DPE", "UPE", "UC"],
        message: `Port ${port} of Service ${service.metadata.name} is declared as ${declared.appProtocol ?? declared.name}, so ${found.outcome}.`,
        evidence: [fromProxies(found.hop.pods, found.seen)],
        help: `Set its appProtocol to ${wanted}, if that is what the application speaks.`,
      },
    ];
  },
});
