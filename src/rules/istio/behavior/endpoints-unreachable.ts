import { optional } from "../../../evidence/attempt.js";
import { countedAt } from "../../../mesh/istio/counters.js";
import { proxyName } from "../../../mesh/istio/hops.js";
import { isService, registrantOf } from "../../../mesh/istio/hosts.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { present } from "../../wording.js";
import { connectFailures, failureEvidence, SEEN_AS_UNREACHABLE, strayTargetPort } from "../connect-failures.js";
import { links } from "../subjects.js";
import { answers, ownerOf } from "../wording.js";

export const endpointsUnreachable = defineRule({
  id: "istio/endpoints-unreachable",
  axis: "behavior",
  stage: "endpoints",
  stream: "eds",
  views: ["held"],
  page: {
    title: "The proxy cannot connect to the endpoints that it has",
    cause:
      "Connections or their TLS handshakes fail, and calls get 503 UF once their retries are spent. Where the mesh's config is why, this nests under that finding. Otherwise the port is closed or the network is in the way; meshdx does not read NetworkPolicies. It is a warning where no call is failing at the moment.",
    fix: "Check the port, the NetworkPolicies and the endpoints' node.",
  },
  subjects: links,
  check(link, evidence) {
    const { call, branch, pods, port, hosts } = link;
    const { hop, name, label } = branch;
    const cluster = countedAt(branch);
    // A cluster of names counts by the addresses that they resolve to.
    const counted =
      cluster &&
      (name && link.receiver === "outside" ? cluster : { ...cluster, ips: name ? hosts : present(branch.ip) });
    const failures = counted && connectFailures(counted, call, evidence);
    if (!hop || !counted || !failures) return [];
    const stray = link.receiver === "application" ? strayTargetPort(link, evidence) : undefined;
    const registrant = name && optional(() => registrantOf(name.host, call, evidence));
    const owners = present(stray?.ref, pods[0] && topOwner(pods[0], evidence), registrant && refOf(registrant));
    // What a ServiceEntry lists is its own to get right.
    const [culprit = ownerOf(hop, evidence), ...alternatives] =
      registrant && !isService(registrant) ? owners.reverse() : owners;
    return [
      {
        culprit,
        alternatives,
        effect: failures.isNow || stray ? "fails" : "later",
        seenAs: SEEN_AS_UNREACHABLE,
        message: `Connections to port ${port} of the endpoints of ${label} fail, so ${proxyName(hop)} ${answers(call, { status: hop.trace.isHttp ? 503 : undefined, flag: "UF" })}.`,
        evidence: present(failureEvidence(counted, failures, listOf(hosts)), stray?.seen),
        help: "Check that something listens on that port, and that no NetworkPolicy is in the way.",
      },
    ];
  },
});
