import { unwrap } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { admitsNames, downstreamTlsOf, type TlsContext, wantedNames } from "../../../mesh/envoy/trace/tls.js";
import { meshConfigRef } from "../../../mesh/istio/control-plane.js";
import { proxyName } from "../../../mesh/istio/hops.js";
import { hopsBehind, type Journey } from "../../../mesh/istio/journey.js";
import { isMutual, type Link } from "../../../mesh/istio/links.js";
import { identityOf } from "../../../mesh/istio/security/certificates.js";
import { clientTlsOf } from "../../../mesh/istio/security/client-tls.js";
import { somePods } from "../../../mesh/kube/pods.js";
import { shortName, withField } from "../../../mesh/kube/refs.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { capitalize, listOf } from "../../../support/text.js";
import { type Draft, defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { HANDSHAKE_SYMPTOMS, lasts } from "../security-subjects.js";
import { links } from "../subjects.js";
import { handshakeFails } from "./disagreements.js";

function namesIn(context: TlsContext | undefined): string {
  return listOf(wantedNames(context).map(({ exact, prefix }) => exact ?? `${prefix ?? ""}*`));
}

function refusedPods(link: Link, evidence: Evidence): Pod[] {
  const served = hopsBehind(link, evidence).flatMap(({ role, pods, trace }) =>
    role === "inbound" && trace.stream.tls ? pods : [],
  );
  return served.filter((pod) => !admitsNames(link.tls?.value.common_tls_context, [identityOf(pod, evidence)]));
}

function serverRefused(link: Link, evidence: Evidence): Draft[] {
  const { hop, label } = link.branch;
  const refused = refusedPods(link, evidence);
  const [pod] = refused;
  if (!hop || !pod) return [];
  const own = clientTlsOf(link, evidence);
  const identity = identityOf(pod, evidence);
  const listed = own?.settings?.subjectAltNames;
  const rule = own && (own.settings ? listed?.length && !listed.includes(identity) : true) ? own.ref : undefined;
  // istiod adds the account of a new pod to the accepted names a moment after the pod itself.
  const isStillRefused = ({ links }: Journey): boolean =>
    links.map(unwrap).some((each) => each.scope === link.scope && refusedPods(each, evidence.later()).length > 0);
  if (!rule && !lasts(link.call, evidence, isStillRefused)) return [];
  const who = rule ? shortName(rule) : capitalize(proxyName(hop));
  return [
    {
      ...handshakeFails(
        link,
        `${who} expects another identity of ${label} than that of ${somePods(refused, link.pods.length)}`,
      ),
      culprit: rule ? withField(rule, `${rule.field}.subjectAltNames`) : topOwner(pod, evidence),
      evidence: [
        fromProxies(hop.pods, `accepts ${namesIn(link.tls?.value.common_tls_context)}`),
        fromProxies([pod], `its certificate names ${identity}`),
      ],
      help: rule
        ? `List ${identity}, or remove subjectAltNames: istiod then fills in the accounts behind the Service.`
        : "If its trust domain is not the mesh's, restart it, or add that domain to trustDomainAliases.",
    },
  ];
}

function clientRefused(link: Link, evidence: Evidence): Draft[] {
  const {
    senders: [sender],
    hop: from,
  } = link.branch;
  const hop = hopsBehind(link, evidence).find(
    ({ role, trace }) => role === "inbound" && trace.ending?.why === "handshake",
  );
  if (!hop || !from || !sender) return [];
  const context = downstreamTlsOf(hop.trace.chain?.value.transport_socket)?.common_tls_context;
  return [
    {
      ...handshakeFails(link, `${capitalize(proxyName(hop))} does not accept the caller's trust domain`),
      culprit: topOwner(sender, evidence),
      alternatives: [meshConfigRef(link.call.install, "trustDomainAliases")],
      evidence: [
        fromProxies(hop.pods, `accepts ${namesIn(context)}`),
        fromProxies([sender], `its certificate names ${identityOf(sender, evidence)}`),
      ],
      help: "Restart it, so that it gets a certificate of the mesh's present domain, or add its domain to trustDomainAliases.",
    },
  ];
}

export const peerNameRefused = defineRule({
  id: "istio/peer-name-refused",
  axis: "identity",
  stage: "endpoints",
  stream: "cds",
  views: ["declared", "held"],
  explains: HANDSHAKE_SYMPTOMS,
  page: {
    title: "One end does not accept the name in the other's certificate",
    cause:
      "The caller's proxy accepts the service accounts behind the Service, or else a DestinationRule's `subjectAltNames`. The destination's proxy accepts the mesh's trust domains. Each name is read from the certificate that the proxy holds. Calls get 503 UF.",
    fix: "Correct or remove `subjectAltNames`, or bring both ends into one trust domain.",
  },
  subjects: only(links, ({ tls }) => isMutual(tls)),
  check: (link, evidence) => [...serverRefused(link, evidence), ...clientRefused(link, evidence)],
});
