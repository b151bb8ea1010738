import { derived, type Evidence, keyed } from "../../evidence/evidence.js";
import { type RouteObject, withParent } from "../../evidence/gateway-api.js";
import type { Pod, Service } from "../../evidence/kube-objects.js";
import { list, PODS } from "../../evidence/kube-queries.js";
import type { RateLimitPolicy, Server } from "../../evidence/linkerd/objects.js";
import { RATE_LIMITS } from "../../evidence/linkerd/resources.js";
import { indexedBy, unique } from "../../support/collections.js";
import { isLive, portNumbers } from "../kube/pods.js";
import { named, oldestFirst } from "../kube/refs.js";
import { selectorIndex } from "../kube/selectors.js";
import { hasSelector, servicesIn, tcpServicePorts } from "../kube/services.js";
import { podsSelected } from "../kube/templates.js";
import { limitsOn, serversIn } from "./inbound-declared.js";
import { type Install, identityOf, shortIdentity } from "./install.js";
import { routesIn } from "./route-objects.js";

/** None for a Server of ExternalWorkloads. */
export const podsUnder = derived(({ spec: { podSelector }, metadata }: Server, evidence): Pod[] =>
  podSelector ? podsSelected(podSelector, metadata.namespace, evidence) : [],
);

/** One port of a Service, and the container port that it leads to. */
export interface Front {
  service: Service;
  port: number;
  targets: number[];
}

const selectingServices = selectorIndex((service: Service) =>
  hasSelector(service) ? { matchLabels: service.spec.selector } : undefined,
);

export function frontsOfPod(pod: Pod, evidence: Evidence): Front[] {
  const { namespace, labels } = pod.metadata;
  return selectingServices(servicesIn(namespace, evidence), labels).flatMap((service) =>
    tcpServicePorts(service).map(({ port, targetPort = port }) => ({
      service,
      port,
      targets: portNumbers(pod, targetPort),
    })),
  );
}

const withoutServer = keyed(
  (namespace: string, evidence: Evidence) =>
    routesIn([namespace], evidence).filter(({ spec }) =>
      spec.parentRefs?.some(({ kind, name }) => kind === "Server" && !named(serversIn(namespace, evidence), name)),
    ),
  (namespace) => namespace,
);

/** The routes that can have been meant for a Server: those that name it, and those that name none that exists. */
export function routesNearServer({ metadata: { namespace, name } }: Server, evidence: Evidence): RouteObject[] {
  return oldestFirst(
    unique([...withParent(routesIn([namespace], evidence), name), ...withoutServer(namespace, evidence)]),
  );
}

const withoutTarget = keyed(
  (namespace: string, evidence: Evidence) =>
    evidence
      .need(list(RATE_LIMITS, namespace))
      .filter(({ spec }) => !named(serversIn(namespace, evidence), spec.targetRef.name)),
  (namespace) => namespace,
);

/** As `routesNearServer`. */
export function rateLimitsNear(namespace: string, name: string, evidence: Evidence): RateLimitPolicy[] {
  return [...limitsOn(evidence.need(list(RATE_LIMITS, namespace)), name), ...withoutTarget(namespace, evidence)];
}

const runningAs = indexedBy(({ spec }: Pod) => [spec.serviceAccountName]);

/** The running pods that would have this identity. A user with no rights in their namespace sees none. */
export function podsWithIdentity(identity: string, install: Install, evidence: Evidence): Pod[] {
  const [, account = "", namespace] = /^([^*]+)\.([^.]+)$/.exec(shortIdentity(install, identity)) ?? [];
  if (!namespace || identityOf(install, namespace, account) !== identity) return [];
  const pods = runningAs(evidence.maybe(list(PODS, namespace)) ?? [], account);
  return pods.filter((pod) => isLive(pod) && pod.status.ips.length > 0);
}
