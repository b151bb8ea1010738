import { flatMapTogether } from "../../../evidence/attempt.js";
import { referencesOf } from "../../../evidence/envoy/references.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { RouteObject } from "../../../evidence/gateway-api.js";
import type { DestinationRule } from "../../../evidence/istio/objects.js";
import { VIRTUAL_SERVICES } from "../../../evidence/istio/resources.js";
import { configOf } from "../../../mesh/envoy/config.js";
import { upstreamTlsOf } from "../../../mesh/envoy/trace/tls.js";
import { namespaceOf, visible } from "../../../mesh/istio/declared.js";
import { policySource, ruleHostOf, rulesInForce } from "../../../mesh/istio/destination-rules.js";
import { backendHost } from "../../../mesh/istio/gateway/routes.js";
import { CA_SUFFIX } from "../../../mesh/istio/gateway/servers.js";
import { MESH_GATEWAY } from "../../../mesh/istio/gateways.js";
import { dumpOf, proxyName } from "../../../mesh/istio/hops.js";
import { mayHaveSidecar, membersIn, nowOrLater } from "../../../mesh/istio/inventory/members.js";
import { refusePartial } from "../../../mesh/istio/inventory/sight.js";
import { API_ROUTES } from "../../../mesh/istio/inventory/traffic.js";
import { takersOf, type Way, waysTo } from "../../../mesh/istio/inventory/ways.js";
import { isAmbient } from "../../../mesh/istio/proxy.js";
import { named, type ObjectRef, refOf, shortName, withField } from "../../../mesh/kube/refs.js";
import { capitalize } from "../../../support/text.js";
import { type Draft, defineRule } from "../../rule.js";
import { fromKubernetes, fromProxies } from "../../wording.js";
import { SEEN_AS_CLOSED } from "../gateway-subjects.js";
import { type Judged, judgedRules, judging } from "../object-subjects.js";
import { type ProxiedBranch, proxiedBranches } from "../subjects.js";
import { answers } from "../wording.js";

/** The secret that a branch's cluster, warming or not, has asked istiod for and does not hold. */
function awaited({ hop, leg }: ProxiedBranch, evidence: Evidence): string | undefined {
  const dump = dumpOf(hop.pod, evidence);
  const warming = dump.warming.filter(({ type, name }) => type === "cds" && name === leg.name);
  return [configOf(dump).find("cds", leg.name) ?? [], warming]
    .flat()
    .flatMap((cluster) => referencesOf(cluster))
    .find(({ type, name }) => type === "sds" && name.startsWith("kubernetes://") && !configOf(dump).find(type, name))
    ?.name;
}

/** istiod gives a sidecar no TLS at all from a rule with a credentialName, unless the rule selects its workload. */
function ignored(branch: ProxiedBranch, evidence: Evidence): Draft[] {
  const { hop, name, call, leg, label } = branch;
  if (hop.role !== "outbound" || !name || !leg.cluster || upstreamTlsOf(leg.cluster, undefined)) return [];
  const source = policySource(branch, "tls", evidence);
  const rule = source && named(rulesInForce(name.host, hop.pod, call, evidence), source.name);
  const policy = rule?.spec.trafficPolicy;
  const tls = policy?.portLevelSettings?.find(({ port }) => port?.number === name.port)?.tls ?? policy?.tls;
  if (!source || source.field?.includes("subsets") || rule?.spec.workloadSelector || !tls?.credentialName) return [];
  if (tls.mode !== "SIMPLE" && tls.mode !== "MUTUAL") return [];
  return [
    {
      ...unselecting(source, label),
      exposesFailure: true,
      evidence: [fromProxies(hop.pods, `cluster ${leg.name} starts no TLS`)],
    },
  ];
}

function unselecting(source: ObjectRef, label: string): Omit<Draft, "evidence"> {
  return {
    culprit: withField(source, `${source.field}.credentialName`),
    effect: "inert",
    message: `A sidecar uses the credentialName of ${shortName(source)} only with a workloadSelector, so the call goes to ${label} without TLS.`,
    help: "Add a workloadSelector for the caller, and let its ServiceAccount read Secrets. Or send the call through an egress gateway.",
  };
}

/** The same rule is right for a gateway, so it counts only where no route of one leads to its host. */
function ofRule({ object, vantage }: Judged<DestinationRule>, evidence: Evidence): Draft[] {
  const { trafficPolicy = {}, workloadSelector } = object.spec;
  const levels = [trafficPolicy, ...(trafficPolicy.portLevelSettings ?? [])];
  const index = levels.findIndex(({ tls }) => tls?.credentialName && (tls.mode === "SIMPLE" || tls.mode === "MUTUAL"));
  if (index < 0 || workloadSelector) return [];
  const host = ruleHostOf(object, vantage);
  const members = nowOrLater(membersIn(namespaceOf(object), evidence));
  const isForGateway = (way: Way): boolean =>
    takersOf(way, vantage, evidence).some(({ gateway }) => gateway !== MESH_GATEWAY);
  const isApiBackend = (route: RouteObject): boolean =>
    (route.spec.rules ?? []).some(({ backendRefs }) =>
      backendRefs?.some((backend) => backendHost(route, backend, vantage.install) === host),
    );
  if (host.startsWith("*") || !members.some(mayHaveSidecar) || members.some(({ pod }) => pod && isAmbient(pod)))
    return [];
  if (waysTo(host, vantage, evidence).some(isForGateway)) return [];
  if (flatMapTogether(API_ROUTES, (kind) => visible(kind, vantage.namespaces, evidence).objects).some(isApiBackend))
    return [];
  refusePartial(VIRTUAL_SERVICES, evidence);
  const source = refOf(object, `spec.trafficPolicy${index > 0 ? `.portLevelSettings[${index - 1}]` : ""}.tls`);
  return [
    {
      ...unselecting(source, host),
      restsOnAbsence: true,
      evidence: [fromKubernetes("no route of a gateway leads to that host")],
    },
  ];
}

export const credentialMissing = defineRule({
  id: "istio/credential-missing",
  axis: "identity",
  stage: "route",
  stream: "sds",
  views: ["declared", "held"],
  explains: [
    "istio/cluster-missing",
    "istio/config-warming",
    "istio/endpoints-unreachable",
    "istio/endpoints-ejected",
    "istio/tls-to-plaintext",
    "istio/mtls-required",
    "istio/handshake-failed",
  ],
  page: {
    title: "A proxy does not have the certificate that a DestinationRule names",
    cause:
      "`credentialName` is a Secret in the namespace of the proxy that makes the connection, which its ServiceAccount must be allowed to read. Without it, or without its CA, the cluster waits and then fails every connection. A sidecar ignores the TLS settings of such a rule unless the rule has a `workloadSelector`. From the objects alone, only that last case is found, where no gateway's route leads to the host.",
    fix: "Create the Secret beside the proxy's pods, and let their ServiceAccount read it.",
  },
  subjects: proxiedBranches,
  check(branch, evidence) {
    const { hop, call, label } = branch;
    const lacking = awaited(branch, evidence);
    if (!lacking) return ignored(branch, evidence);
    if (!awaited(branch, evidence.later())) return [];
    const source = policySource(branch, "tls", evidence);
    const [namespace, name] = [namespaceOf(hop.pod), lacking.replace(/^kubernetes:\/\/|-cacert$/g, "")];
    const what = lacking.endsWith(CA_SUFFIX) ? "the CA in Secret" : "Secret";
    const secret = { kind: "Secret", namespace, name };
    return [
      {
        culprit: source ? withField(source, `${source.field}.credentialName`) : secret,
        alternatives: [secret],
        effect: "fails",
        seenAs: [...SEEN_AS_CLOSED, "NC"],
        message: `${capitalize(proxyName(hop))} has not been given ${what} ${namespace}/${name} for its TLS to ${label}, so it ${answers(call, { status: hop.trace.isHttp ? 503 : undefined })}.`,
        evidence: [fromProxies(hop.pods, `has asked for secret ${lacking}, and at two looks does not hold it`)],
        help: `Check that ${namespace} has that Secret, with ca.crt, and that ServiceAccount ${hop.pod.spec.serviceAccountName} may read Secrets there.`,
      },
    ];
  },
  alone: judging(judgedRules, ofRule),
});
