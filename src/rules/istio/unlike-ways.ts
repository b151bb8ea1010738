import { flatMapTogether } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { DestinationRule, TrafficPolicy } from "../../evidence/istio/objects.js";
import type { Service } from "../../evidence/kube-objects.js";
import { SERVICES } from "../../evidence/kube-queries.js";
import { hostCovers, namespaceOf, serviceHost, type Vantage, visible } from "../../mesh/istio/declared.js";
import { ruleHostOf, rulesInForce, settingIn, subsetIn } from "../../mesh/istio/destination-rules.js";
import { isService } from "../../mesh/istio/hosts.js";
import { targetOf } from "../../mesh/istio/inventory/doors.js";
import { anyPodIn, type Member, mayHaveSidecar, membersWith, nowOrLater } from "../../mesh/istio/inventory/members.js";
import { registrantsOf } from "../../mesh/istio/inventory/registry.js";
import { isSameObject, OTHER_NAMESPACES, toward } from "../../mesh/istio/inventory/sight.js";
import { inflowsOf } from "../../mesh/istio/inventory/traffic.js";
import { inboundBypass } from "../../mesh/istio/proxy.js";
import { peerModeOf } from "../../mesh/istio/security/peer-authentication.js";
import type { ObjectRef } from "../../mesh/kube/refs.js";
import { hasSelector, type ServiceName, tcpServicePorts } from "../../mesh/kube/services.js";
import type { Judged } from "./object-subjects.js";
import { byDestinationRule, type Plaintext } from "./plaintext.js";

/** A container's port that a DestinationRule sends calls to without the mesh's mTLS. */
export interface UnlikeWay {
  member: Member;
  target: number;
  vantage: Vantage;
  mode: string;
  about: ServiceName;
  why: Plaintext;
}

/** The policy that demands mTLS on a container's port, if one does. */
export function demandOn(
  member: Member,
  port: number,
  { install }: Vantage,
  evidence: Evidence,
): ObjectRef | undefined {
  if (!mayHaveSidecar(member) || (member.pod && inboundBypass(member.pod, port))) return undefined;
  const { mode, source } = peerModeOf(member, port, { install, caller: { namespace: namespaceOf(member) } }, evidence);
  if (!mode) throw OTHER_NAMESPACES;
  return mode === "STRICT" ? source : undefined;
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
): UnlikeWay[] {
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
  return clusters.flatMap(({ subset, port }): UnlikeWay[] => {
    const setting = settingIn(rules, { host, subset, port: port.port }, "tls");
    if (!setting || setting.ref.name !== rule.metadata.name || !isUnlike(setting.value)) return [];
    const labels = { ...subsetIn(rules, subset)?.subset.labels, ...service.spec.selector };
    const [member] = nowOrLater(membersWith(labels, namespaceOf(service), evidence));
    const target = member && targetOf(port, member);
    if (!member || !target) return [];
    const { name, namespace } = service.metadata;
    const mode = setting.value?.mode ?? "DISABLE";
    const why = byDestinationRule({ ref: setting.ref, mode }, `${name}:${port.port}`);
    return [{ member, target, vantage, mode, about: { namespace, name }, why }];
  });
}

export function unlikeWaysOf(subject: Judged<DestinationRule>, evidence: Evidence): UnlikeWay[] {
  const { object, vantage } = subject;
  if (!tlsSettingsOf(object).some(isUnlike)) return [];
  const host = ruleHostOf(object, vantage);
  const services = host.startsWith("*")
    ? visible(SERVICES, vantage.namespaces, evidence).objects.filter((each) =>
        hostCovers(host, serviceHost(each, vantage.install)),
      )
    : registrantsOf(host, vantage, evidence).filter(isService);
  return flatMapTogether(services, (service) => towards(service, subject, evidence));
}
