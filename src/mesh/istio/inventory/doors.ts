import { derived, type Evidence } from "../../../evidence/evidence.js";
import type { Sidecar } from "../../../evidence/istio/objects.js";
import { SIDECARS } from "../../../evidence/istio/resources.js";
import type { Service, ServicePort } from "../../../evidence/kube-objects.js";
import { list } from "../../../evidence/kube-queries.js";
import { groupBy, onceFor, unique } from "../../../support/collections.js";
import { portNumbers, tcpPorts } from "../../kube/pods.js";
import { serviceSelects, servicesIn, tcpServicePorts } from "../../kube/services.js";
import { namespaceOf, selectsPod } from "../declared.js";
import { declaredProtocol } from "../hosts.js";
import { inboundBypass } from "../proxy.js";
import { type Member, mayHaveSidecar } from "./members.js";

// The ports by which Services lead to a workload.

export interface Door {
  service: Service;
  port: ServicePort;
  /** The container's port. Absent where it goes by a name that only a pod could resolve. */
  target?: number;
}

/** Each Service is filed under the label of its selector that the fewest others share. */
const bySelector = onceFor((services: readonly Service[]) => {
  const pairsOf = ({ spec }: Service): string[] => Object.entries(spec.selector ?? {}).map((pair) => pair.join("="));
  const sharers = groupBy(services.flatMap(pairsOf), (pair) => pair);
  const count = (pair: string): number => sharers.get(pair)?.length ?? 0;
  return groupBy(services, (service) => pairsOf(service).sort((a, b) => count(a) - count(b))[0] ?? "");
});

export function targetOf({ port, targetPort = port }: ServicePort, { pod }: Member): number | undefined {
  return typeof targetPort === "number" ? targetPort : pod && portNumbers(pod, targetPort)[0];
}

export const doorsOf = derived((member: Member, evidence): Door[] => {
  const { namespace, labels } = member.metadata;
  const filed = bySelector(servicesIn(namespace, evidence));
  return Object.entries(labels)
    .flatMap((pair) => filed.get(pair.join("=")) ?? [])
    .filter((service) => serviceSelects(service, labels))
    .flatMap((service) => tcpServicePorts(service).map((port) => ({ service, port, target: targetOf(port, member) })));
});

export const declaredPorts = ({ pod }: Member): number[] =>
  pod ? tcpPorts(pod).map(({ containerPort }) => containerPort) : [];

/** The door whose Service's port this is, where the number is no port of any of these workloads' own. */
export function mistakenDoor(port: number, members: readonly Member[], evidence: Evidence): Door | undefined {
  const doors = members.flatMap((member) => doorsOf(member, evidence));
  const isOwn = doors.some(({ target = port }) => target === port) || members.flatMap(declaredPorts).includes(port);
  return isOwn ? undefined : doors.find((door) => door.port.port === port);
}

/** The container ports that a sidecar does not read as HTTP, since every Service that leads there says so. */
export function opaquePorts(member: Member, evidence: Evidence): number[] {
  const sidecars = evidence.need(list(SIDECARS, namespaceOf(member)));
  // A Sidecar's ingress listeners take the place of the Services' ports.
  if (
    !mayHaveSidecar(member) ||
    withIngress(sidecars).some(({ spec }) => selectsPod(spec.workloadSelector?.labels, member))
  )
    return [];
  const doors = doorsOf(member, evidence);
  const isOpaque = (port: number): boolean =>
    doors.every((door) => door.target !== port || declaredProtocol(door.port) === "tcp") &&
    !(member.pod && inboundBypass(member.pod, port));
  return unique(doors.flatMap(({ target }) => target ?? [])).filter(isOpaque);
}

const withIngress = onceFor((sidecars: readonly Sidecar[]) => sidecars.filter(({ spec }) => spec.ingress?.length));
