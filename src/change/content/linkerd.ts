import { attempt, mapTogether, optional } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod, Service } from "../../evidence/kube-objects.js";
import { sliceAddresses } from "../../mesh/kube/endpoints.js";
import { applicationPorts, portNumbers } from "../../mesh/kube/pods.js";
import { isHeadless, serviceSelects, servicesIn, tcpServicePorts } from "../../mesh/kube/services.js";
import type { ServedEndpoint } from "../../mesh/linkerd/endpoints-served.js";
import type { InboundPolicy } from "../../mesh/linkerd/inbound.js";
import { declaredInbound, type PodPortView } from "../../mesh/linkerd/inbound-declared.js";
import type { Install } from "../../mesh/linkerd/install.js";
import type { OutboundPolicy } from "../../mesh/linkerd/outbound.js";
import { declaredOutbound, type ServicePortView } from "../../mesh/linkerd/outbound-declared.js";
import { DEFAULT_PROFILE, type Profile } from "../../mesh/linkerd/profile.js";
import { profilesFor, translateProfile } from "../../mesh/linkerd/profile-declared.js";
import { proxiesInbound } from "../../mesh/linkerd/proxy.js";
import { unique, uniqueBy } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { splitHostPort } from "../../support/ip.js";
import type { HolderContent, Unread } from "./content.js";
import { holderOf, type Piece, unreadOf } from "./holder.js";
import { endpointsReading, inboundReading, outboundReading, profileReading, type Reading } from "./linkerd-pieces.js";

/** What the replicas said. Where a list is empty none was asked, and the declared model stands in. */
export interface Answers {
  profile(view: ServicePortView): Profile[];
  outbound(view: ServicePortView): OutboundPolicy[];
  endpoints(view: ServicePortView): ServedEndpoint[][];
  inbound(view: PodPortView): InboundPolicy[];
  /** The other namespaces from which this Service was asked about. */
  callers(service: Service): string[];
}

export interface LinkerdSetting {
  install: Install;
  answers: Answers;
  evidence: Evidence;
  keepsBodies?: boolean;
}

interface Asked {
  key: string;
  served(): Reading[];
  declared(): Reading;
}

function holderFrom(questions: readonly Asked[], { keepsBodies }: LinkerdSetting, unread: Record<string, Unread>) {
  const pieces = mapTogether(questions, ({ key, served, declared }): Piece[] => {
    const result = attempt(() => {
      const readings = uniqueBy(served(), ({ compared }) => JSON.stringify(compared));
      return readings.length > 0 ? readings : [{ ...declared(), isDeclared: true as const }];
    });
    if (result.ok && result.value.length === 1)
      return result.value.map((reading) => ({ key, ...reading, body: keepsBodies ? reading.compared : undefined }));
    unread[key] = result.ok ? { why: "the replicas serve different answers", failed: true } : unreadOf(result.obstacle);
    return [];
  });
  return holderOf(pieces.flat(), unread);
}

function declaredProfile({ install, service, port, callerNamespace }: ServicePortView, evidence: Evidence): Profile {
  const [winner] = profilesFor(install, service.metadata, callerNamespace, evidence);
  const profile = winner ? translateProfile(winner, port).profile : DEFAULT_PROFILE;
  if (profile) return profile;
  throw new Unmodelled(`profile ${service.metadata.name}`, "the controller cannot translate it", "Run meshdx check.");
}

function questionsOn(view: ServicePortView, { answers, install, evidence }: LinkerdSetting): Asked[] {
  const { service, port, callerNamespace } = view;
  const { name, namespace } = service.metadata;
  const isOwn = callerNamespace === namespace;
  const from = isOwn ? "" : ` from ${callerNamespace}`;
  const target = `${name}.${namespace}:${port}${from}`;
  const profile = (): Profile | undefined =>
    optional(() => answers.profile(view)[0] ?? declaredProfile(view, evidence));
  const routing: Asked[] = [
    {
      key: `profile${isOwn ? "" : "-elsewhere"} ${port}${from}`,
      served: () => answers.profile(view).map((each) => profileReading(target, each)),
      declared: () => profileReading(target, declaredProfile(view, evidence)),
    },
    {
      key: `outbound${isOwn ? "" : "-elsewhere"} ${port}${from}`,
      served: () => answers.outbound(view).map((each) => outboundReading(target, each, profile())),
      declared: () => outboundReading(target, declaredOutbound(view, evidence), profile()),
    },
  ];
  const endpoints: Asked = {
    key: `endpoints ${port}`,
    served: () =>
      answers.endpoints(view).map((all) =>
        endpointsReading(
          target,
          all.map(({ address }) => splitHostPort(address).port),
        ),
      ),
    declared: () =>
      endpointsReading(
        target,
        sliceAddresses({ service, port, ipv6: install.ipv6 }, evidence).flatMap(({ excluded, port: own }) =>
          !excluded || excluded === "node" || excluded === "zone" ? [own] : [],
        ),
      ),
  };
  // A headless Service's callers dial pods, so its profile and routes do not apply.
  return [...(isHeadless(service) ? [] : routing), ...(isOwn ? [endpoints] : [])];
}

/** Any namespace may have its own routes for a Service, and only those that asked are known. */
export const ELSEWHERE = ["profile-elsewhere", "outbound-elsewhere"];

export function serviceContent(service: Service, setting: LinkerdSetting): HolderContent {
  const { install, answers } = setting;
  const questions = unique([service.metadata.namespace, ...answers.callers(service)]).flatMap((callerNamespace) =>
    tcpServicePorts(service).flatMap(({ port }) => questionsOn({ install, service, port, callerNamespace }, setting)),
  );
  const unread = ELSEWHERE.map((type) => [type, { why: "it was not asked for from there" }]);
  return holderFrom(questions, setting, Object.fromEntries(unread));
}

/** The inbound policy of each port that the pod declares, or that a Service leads to. */
export function inboundContent(pod: Pod, setting: LinkerdSetting): HolderContent {
  const { install, answers, evidence } = setting;
  const services = attempt(() => servicesIn(pod.metadata.namespace, evidence));
  const targeted = (services.ok ? services.value : [])
    .filter((service) => serviceSelects(service, pod.metadata.labels))
    .flatMap(tcpServicePorts)
    .flatMap(({ port, targetPort = port }) => portNumbers(pod, targetPort));
  const ports = unique([...applicationPorts(pod).map(({ containerPort }) => containerPort), ...targeted]);
  const questions = ports
    .filter((port) => proxiesInbound(pod, port))
    .map(
      (port): Asked => ({
        key: `inbound ${port}`,
        served: () => answers.inbound({ install, pod, port }).map((each) => inboundReading(port, each)),
        declared: () => inboundReading(port, declaredInbound({ install, pod, port }, evidence)),
      }),
    );
  return holderFrom(questions, setting, services.ok ? {} : { inbound: unreadOf(services.obstacle) });
}
