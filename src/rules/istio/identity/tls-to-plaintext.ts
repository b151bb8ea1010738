import { mapTogether } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { DestinationRule } from "../../../evidence/istio/objects.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { unknownStep } from "../../../mesh/envoy/trace/logic.js";
import { type Counted, countedAt, totalOf } from "../../../mesh/istio/counters.js";
import { proxyName } from "../../../mesh/istio/hops.js";
import { hopsBehind } from "../../../mesh/istio/journey.js";
import { isMutual, type Link } from "../../../mesh/istio/links.js";
import { clientTlsOf } from "../../../mesh/istio/security/client-tls.js";
import { tcpPorts } from "../../../mesh/kube/pods.js";
import { shortName, withField } from "../../../mesh/kube/refs.js";
import { uniqueBy } from "../../../support/collections.js";
import { plural } from "../../../support/text.js";
import { type Draft, defineRule, only } from "../../rule.js";
import { fromKubernetes, fromProxies } from "../../wording.js";
import { type Judged, judgedRules, judging } from "../object-subjects.js";
import { HANDSHAKE_SYMPTOMS } from "../security-subjects.js";
import { links } from "../subjects.js";
import { demandOn, unlikeWaysOf } from "../unlike-ways.js";
import { handshakeFails, handshakesFail, isUnterminated } from "./disagreements.js";

const TLS_PORT = /443$|^(https|tls)\b/;
const PLAIN_PORT = /^(80|8080)$|^(http|http2|grpc|h2c)\b/;

/** Only a port's number and its name in the pod hint at what an application speaks. */
function portLooks(pattern: RegExp, port: number, pod: Pod | undefined): boolean {
  const names = (pod ? tcpPorts(pod) : []).flatMap(({ name, containerPort }) => (containerPort === port && name) || []);
  return [String(port), ...names].some((word) => pattern.test(word));
}

/** Undefined where the far end may well speak TLS. */
function signOfPlaintext(link: Link, counted: Counted, evidence: Evidence): string | undefined {
  const behind = hopsBehind(link, evidence).find(({ trace }) => trace.ending);
  if (behind) return `starts TLS, for which ${proxyName(behind)} has no filter chain on that port`;
  if (portLooks(TLS_PORT, link.port, link.pods[0])) return undefined;
  const failures = handshakesFail(link, evidence);
  const isPlain = portLooks(PLAIN_PORT, link.port, link.pods[0]);
  if (failures && (isPlain || link.receiver !== "outside"))
    return `${failures.count} of ${plural(failures.attempts, "handshake")} failed`;
  if (!isPlain || totalOf(counted, "cx_total", evidence) > 0) return undefined;
  throw unknownStep(
    `tls ${link.branch.label}`,
    `the proxy starts TLS towards port ${link.port}, which looks like a plaintext one, and no call has tried it yet`,
    "Make the call, then run this again.",
  );
}

/** Once the rule is applied there are handshakes to count, so this guess is only for one that is not. */
const proposedRules = only(judgedRules, ({ shelf }) => shelf.isProposed);

function ofRule(subject: Judged<DestinationRule>, evidence: Evidence): Draft[] {
  const ways = unlikeWaysOf(subject, evidence).filter(
    ({ mode, target, member: { pod } }) =>
      mode === "SIMPLE" && portLooks(PLAIN_PORT, target, pod) && !portLooks(TLS_PORT, target, pod),
  );
  const drafts = mapTogether(ways, ({ member, target, vantage, about, why: { culprit } }): Draft[] =>
    demandOn(member, target, vantage, evidence)
      ? []
      : [
          {
            culprit,
            about,
            effect: "fails",
            message: `${shortName(culprit)} starts TLS towards port ${target} of ${about.name}, which looks like a plaintext one, so the handshake fails.`,
            evidence: [fromKubernetes("the mode is SIMPLE, and a sidecar passes such TLS on to its application")],
            help: "Remove its tls setting. Between sidecars, mTLS is automatic. If that port does speak TLS, name it https in the pod.",
          },
        ],
  );
  return uniqueBy(drafts.flat(), ({ culprit }) => culprit.field ?? "");
}

export const tlsToPlaintext = defineRule({
  id: "istio/tls-to-plaintext",
  axis: "identity",
  stage: "endpoints",
  stream: "cds",
  views: ["declared", "held"],
  explains: [...HANDSHAKE_SYMPTOMS, "istio/protocol-mismatch"],
  page: {
    title: "A DestinationRule starts TLS where the other end does not expect it",
    cause:
      "With the mode SIMPLE or MUTUAL the proxy starts ordinary TLS, which a sidecar passes on to its application. A plaintext port fails that handshake, and calls get 503 UF. What an application speaks is judged by the failed handshakes that the proxy has counted, and by the port's number and name, which is all that `validate` has to go by. If the caller speaks TLS itself, the call is encrypted twice and the server cannot read it.",
    fix: "Remove the TLS setting, or send the call to a port that speaks TLS.",
  },
  subjects: only(links, ({ tls }) => tls !== undefined && !isMutual(tls)),
  check(link, evidence) {
    const { branch, port } = link;
    const counted = countedAt(branch);
    if (!branch.hop || !counted || !isUnterminated(link, evidence)) return [];
    const isDoubled = branch.hop.trace.forwarded.tls.length > 0;
    const sign = isDoubled
      ? "passes on the caller's own TLS, inside the TLS that it starts"
      : signOfPlaintext(link, counted, evidence);
    const own = sign && clientTlsOf(link, evidence);
    if (!own) return [];
    const cause = `${shortName(own.ref)} starts TLS towards port ${port} of ${branch.label}`;
    return [
      {
        ...handshakeFails(link, `${cause}, ${isDoubled ? "around the caller's own" : "which speaks plaintext"}`),
        culprit: withField(own.ref, `${own.ref.field}.mode`),
        evidence: [fromKubernetes(`the mode is ${own.mode}`), fromProxies(counted.pods, sign)],
        help: isDoubled
          ? "Remove its tls setting, or let the caller speak plaintext to its proxy."
          : link.receiver === "outside"
            ? "Give the ServiceEntry's port a targetPort that speaks TLS, such as 443, or remove the tls setting."
            : "Remove its tls setting. Between sidecars, mTLS is automatic.",
      },
    ];
  },
  alone: judging(proposedRules, ofRule),
});
