import type { Evidence } from "../../../evidence/evidence.js";
import type { VirtualService } from "../../../evidence/istio/objects.js";
import { SERVICE_ENTRIES, VIRTUAL_SERVICES } from "../../../evidence/istio/resources.js";
import { list } from "../../../evidence/kube-queries.js";
import { namespaceOf, parseClusterName } from "../../../mesh/istio/declared.js";
import { holdsHost, isService, portsOf, registrantOf } from "../../../mesh/istio/hosts.js";
import {
  certain,
  type Registrant,
  registrantsOf,
  voidHostsOf,
  voidOf,
} from "../../../mesh/istio/inventory/registry.js";
import { refusePartial } from "../../../mesh/istio/inventory/sight.js";
import { dialledPorts, takersOf } from "../../../mesh/istio/inventory/ways.js";
import { named, namesOf, type ObjectRef, refOf, shortName, withField } from "../../../mesh/kube/refs.js";
import { unique } from "../../../support/collections.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf } from "../../../support/text.js";
import type { Cause } from "../../kube/empty-service.js";
import { type Draft, defineRule, type EvidenceLine, only } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import {
  allOf,
  deadWay,
  dialledFor,
  hostAdviceFor,
  type Judged,
  type JudgedWay,
  judgedRoutes,
  judgedWays,
  judging,
} from "../object-subjects.js";
import { danglingBranches, type NamedBranch, referrerOf } from "../routing-subjects.js";
import { deadBranch } from "../wording.js";

function hostAdvice({ hop, name: { host } }: NamedBranch, written: string): string {
  const known = unique(hop.config.all("cds").flatMap(({ name }) => parseClusterName(name)?.host ?? []));
  const [label] = host.split(".");
  const namesakes = known.filter((each) => each.startsWith(`${written}.`) || each === written);
  if (namesakes.length > 0)
    return `Only a name without a dot is completed, and with the route's own namespace. Write ${listOf(namesakes, 3)}.`;
  const siblings = known
    .filter((each) => each.endsWith(host.slice(label?.length)))
    .map((each) => each.split(".")[0] ?? "");
  return `${suggestion(label ?? "", siblings)}Correct the host, or create a Service or ServiceEntry for it.`;
}

const noHost = (host: string): EvidenceLine[] => [fromKubernetes(`no Service or ServiceEntry declares ${host}`)];

function noPort(ref: ObjectRef, registrant: Registrant, port: number, isNamed: boolean): Cause {
  const owner = refOf(registrant, "spec.ports");
  return {
    culprit: withField(ref, `${ref.field}.port`),
    alternatives: [owner],
    cause: `${shortName(owner)} has no port ${port}`,
    evidence: [fromKubernetes(`its ports are ${listOf(portsOf(registrant).map(String)) || "none"}`)],
    help: isNamed
      ? "Name one of its own ports, and not the container's."
      : "With no port named, the route uses the one that was dialled. Name one of the host's ports.",
  };
}

function ofWay(subject: JudgedWay, evidence: Evidence): Draft[] {
  const { way, host, object, vantage } = subject;
  const takers = takersOf(way, vantage, evidence);
  if (takers.length === 0) return [];
  const lack = voidOf(way.written, object, vantage, evidence);
  if (lack) {
    if (voidHostsOf(object, vantage, evidence).length > 0) return [];
    return [
      {
        culprit: refOf(object, `${way.field}.host`),
        ...deadWay(subject, `The route's host ${host} does not exist`),
        restsOnAbsence: true,
        evidence: noHost(host),
        help: hostAdviceFor(certain(lack)),
      },
    ];
  }
  const registrants = registrantsOf(host, vantage, evidence);
  const [first] = registrants;
  // istiod routes an alias to the host behind it, which has ports of its own.
  if (!first || (isService(first) && first.spec.externalName)) return [];
  const ports = unique(registrants.flatMap(portsOf));
  const dialled = (): number[] =>
    ports.length > 1 ? takers.flatMap((each) => dialledPorts(each, vantage, evidence)) : [];
  const wanted = way.port ? [way.port] : dialled();
  if (wanted[0] === undefined || wanted.some((port) => ports.includes(port))) return [];
  if (!isService(first)) refusePartial(SERVICE_ENTRIES, evidence);
  const { cause, ...parts } = noPort(refOf(object, way.field), first, wanted[0], way.port !== undefined);
  // Another ServiceEntry can add ports to the same host.
  return [{ ...parts, ...deadWay(subject, cause), restsOnAbsence: !isService(first) }];
}

/** istiod leaves out a rule whose delegate it does not find. */
function ofDelegates(subject: Judged<VirtualService>, evidence: Evidence): Draft[] {
  const { object } = subject;
  const rules = object.spec.http ?? [];
  return rules.flatMap(({ delegate }, index): Draft[] => {
    if (!delegate) return [];
    const { name = "", namespace = namespaceOf(object) } = delegate;
    const siblings = evidence.need(list(VIRTUAL_SERVICES, namespace));
    if (named(siblings, name)) return [];
    const isTaken = rules.slice(index + 1).some(({ match, delegate: next }) => !match?.length && !next);
    return [
      {
        culprit: refOf(object, `spec.http[${index}].delegate`),
        effect: isTaken ? "inert" : "fails",
        restsOnAbsence: true,
        about: dialledFor(subject),
        message: `The delegate ${namespace}/${name} does not exist, so ${isTaken ? "a later rule" : "no rule"} of ${shortName(refOf(object))} takes its calls.`,
        evidence: [fromKubernetes(`${namespace} has no VirtualService ${name}`)],
        help: `${suggestion(name, namesOf(siblings))}Correct the name, or create the VirtualService.`,
      },
    ];
  });
}

export const routeHostMissing = defineRule({
  id: "istio/route-host-missing",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["declared"],
  explains: ["istio/cluster-missing"],
  page: {
    title: "A route names a host or a port that does not exist",
    cause:
      "No Service or ServiceEntry declares it, so there is no cluster, and calls on the route get 503 NC. A short name means a Service in the VirtualService's own namespace, and `web.shop` means no Service at all. The port is the Service's, not the container's. From the objects alone, a destination without weight is left alone and a mirror is a warning; a delegate that does not exist is reported here too. Where the host may be declared in another cluster, or in a namespace that you cannot read, only a slip for an existing Service is reported.",
    fix: "Write the host's full name and one of its ports.",
  },
  subjects: only(danglingBranches, ({ hop, name }) => !holdsHost(hop, name)),
  check(branch, evidence) {
    const { name, call } = branch;
    const referrer = referrerOf(branch, evidence);
    if (!referrer) return [];
    const registrant = registrantOf(name.host, call, evidence);
    const { ref, destination } = referrer;
    if (!registrant) {
      return [
        {
          culprit: withField(ref, `${ref.field}.host`),
          ...deadBranch(branch, `The route's host ${name.host} does not exist`),
          evidence: noHost(name.host),
          help: hostAdvice(branch, destination.host ?? ""),
        },
      ];
    }
    if (portsOf(registrant).includes(name.port)) return [];
    const { cause, ...parts } = noPort(ref, registrant, name.port, destination.port !== undefined);
    return [{ ...parts, ...deadBranch(branch, cause) }];
  },
  alone: allOf(judging(judgedWays, ofWay), judging(judgedRoutes, ofDelegates)),
});
