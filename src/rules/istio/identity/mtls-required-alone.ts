import { mapTogether } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { DestinationRule, PeerAuthentication, TrafficPolicy } from "../../../evidence/istio/objects.js";
import { PEER_AUTHENTICATIONS } from "../../../evidence/istio/resources.js";
import type { Service } from "../../../evidence/kube-objects.js";
import { SERVICES } from "../../../evidence/kube-queries.js";
import { hostCovers, namespaceOf, serviceHost, type Vantage, visible } from "../../../mesh/istio/declared.js";
import { ruleHostOf, rulesInForce, settingIn, subsetIn } from "../../../mesh/istio/destination-rules.js";
import { isService } from "../../../mesh/istio/hosts.js";
import { mistakenDoor, targetOf } from "../../../mesh/istio/inventory/doors.js";
import {
  anyPodIn,
  type Member,
  mayHaveSidecar,
  membersWith,
  nowOrLater,
} from "../../../mesh/istio/inventory/members.js";
import { governedBy } from "../../../mesh/istio/inventory/policy-rules.js";
import { registrantsOf } from "../../../mesh/istio/inventory/registry.js";
import { isSameObject, OTHER_NAMESPACES, toward } from "../../../mesh/istio/inventory/sight.js";
import { inflowsOf } from "../../../mesh/istio/inventory/traffic.js";
import { inboundBypass } from "../../../mesh/istio/proxy.js";
import { peerModeOf } from "../../../mesh/istio/security/peer-authentication.js";
import { fullName, type ObjectRef, refOf, shortName } from "../../../mesh/kube/refs.js";
import { hasSelector, tcpServicePorts } from "../../../mesh/kube/services.js";
import { uniqueBy } from "../../../support/collections.js";
import type { Draft } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { allOf, type Judged, judged, judgedRules, judging } from "../object-subjects.js";
import { byDestinationRule, type Plaintext } from "../plaintext.js";
import { memberLabel, serviceBehind } from "../policy-object-subjects.js";

export function exceptionAtServicePort(policy: PeerAuthentication, written: number, actual: number): Plaintext {
  return {
    culprit: refOf(policy, `spec.portLevelMtls["${written}"]`),
    cause: `${shortName(refOf(policy))} makes its exception for the Service's port ${written}, not the container's`,
    help: `Write ${actual} there: a PeerAuthentication sees the container's port.`,
  };
}

/** The policy that demands mTLS on a container's port, if one does. */
function demandOn(member: Member, port: number, { install }: Vantage, evidence: Evidence): ObjectRef | undefined {
  if (!mayHaveSidecar(member) || (member.pod && inboundBypass(member.pod, port))) return undefined;
  const { mode, source } = peerModeOf(member, port, { install, caller: { namespace: namespaceOf(member) } }, evidence);
  if (!mode) throw OTHER_NAMESPACES;
  return mode === "STRICT" ? source : undefined;
}

function ofException(subject: Judged<PeerAuthentication>, evidence: Evidence): Draft[] {
  const { object, vantage } = subject;
  return Object.entries(object.spec.portLevelMtls ?? {}).flatMap(([written, { mode = "" }]): Draft[] => {
    const members = ["PERMISSIVE", "DISABLE"].includes(mode) ? governedBy(object, namespaceOf(object), evidence) : [];
    const [member] = members;
    const target = mistakenDoor(Number(written), members, evidence)?.target;
    const demand = member && target && demandOn(member, target, vantage, evidence);
    if (!demand) return [];
    const { cause, ...parts } = exceptionAtServicePort(object, Number(written), target);
    return [
      {
        ...parts,
        effect: "inert",
        about: serviceBehind(member, target, evidence),
        message: `${cause}, so calls without mTLS are still refused.`,
        evidence: [fromKubernetes(`${shortName(demand)} demands mTLS on port ${target}`)],
      },
    ];
  });
}

/** MUTUAL is left out: with the mesh's own certificates it gets through. */
const isUnlike = (tls: TrafficPolicy["tls"]): boolean =>
  tls !== undefined && ["DISABLE", "SIMPLE"].includes(tls.mode ?? "DISABLE");

function tlsSettingsOf({ spec }: DestinationRule): NonNullable<TrafficPolicy["tls"]>[] {
  return [spec, ...(spec.subsets ?? [])]
    .flatMap(({ trafficPolicy = {} }) => [trafficPolicy, ...(trafficPolicy.portLevelSettings ?? [])])
    .flatMap(({ tls }) => tls ?? []);
}

function towards(
  service: Service,
  { object: rule, vantage: own }: Judged<DestinationRule>,
  evidence: Evidence,
): Draft[] {
  const host = serviceHost(service, own.install);
  const vantage = toward(host, own);
  const { workloadSelector } = rule.spec;
  const [caller] = workloadSelector
    ? membersWith(workloadSelector.matchLabels ?? {}, namespaceOf(rule), evidence)
    : [anyPodIn(namespaceOf(rule))];
  const rules = caller ? rulesInForce(host, caller, vantage, evidence) : [];
  if (!hasSelector(service) || !rules.some((each) => isSameObject(each, rule))) return [];
  const clusters = inflowsOf(service, vantage, evidence).flatMap(({ subset, port: named }) =>
    tcpServicePorts(service)
      .filter(({ port }) => (named ?? port) === port)
      .map((port) => ({ subset, port })),
  );
  return clusters.flatMap(({ subset, port }): Draft[] => {
    const setting = settingIn(rules, { host, subset, port: port.port }, "tls");
    if (!setting || setting.ref.name !== rule.metadata.name || !isUnlike(setting.value)) return [];
    const labels = { ...subsetIn(rules, subset)?.subset.labels, ...service.spec.selector };
    const [member] = nowOrLater(membersWith(labels, namespaceOf(service), evidence));
    const target = member && targetOf(port, member);
    const demand = target && demandOn(member, target, vantage, evidence);
    if (!demand) return [];
    const { name, namespace } = service.metadata;
    const { cause, ...parts } = byDestinationRule(
      { ref: setting.ref, mode: setting.value?.mode ?? "DISABLE" },
      `${name}:${port.port}`,
    );
    return [
      {
        ...parts,
        alternatives: [demand],
        effect: "fails",
        about: { namespace, name },
        message: `${cause}, and ${shortName(demand)} demands mTLS on port ${target}, so the destination's proxy closes the connection.`,
        evidence: [fromKubernetes(`${fullName(demand)} is STRICT for ${memberLabel(member, evidence)}`)],
      },
    ];
  });
}

function ofRule(subject: Judged<DestinationRule>, evidence: Evidence): Draft[] {
  const { object, vantage } = subject;
  if (!tlsSettingsOf(object).some(isUnlike)) return [];
  const host = ruleHostOf(object, vantage);
  const services = host.startsWith("*")
    ? visible(SERVICES, vantage.namespaces, evidence).objects.filter((each) =>
        hostCovers(host, serviceHost(each, vantage.install)),
      )
    : registrantsOf(host, vantage, evidence).filter(isService);
  const drafts = mapTogether(services, (service) => towards(service, subject, evidence)).flat();
  return uniqueBy(drafts, ({ culprit }) => culprit.field ?? "");
}

export const mtlsRequiredAlone = allOf(
  judging(judgedRules, ofRule),
  judging(judged(PEER_AUTHENTICATIONS), ofException),
);
