import { mapTogether } from "../../../evidence/attempt.js";
import type { XdsType } from "../../../evidence/envoy/resources.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { Targeting } from "../../../evidence/istio/objects.js";
import {
  AUTHORIZATION_POLICIES,
  DESTINATION_RULES,
  GATEWAYS,
  PEER_AUTHENTICATIONS,
  REQUEST_AUTHENTICATIONS,
  SERVICE_ENTRIES,
  SIDECARS,
  TELEMETRIES,
  VIRTUAL_SERVICES,
  WASM_PLUGINS,
} from "../../../evidence/istio/resources.js";
import type { KubeObject } from "../../../evidence/kube-objects.js";
import type { Resource } from "../../../evidence/kube-queries.js";
import { meshConfigOf, rootNamespaceOf } from "../control-plane.js";
import {
  fullHost,
  hostCovers,
  isExportedTo,
  isOfRevision,
  namespaceOf,
  parseClusterName,
  selectsPod,
  serviceNameOf,
  type Visible,
  visible,
} from "../declared.js";
import { isGateway } from "../proxy.js";
import { isForSidecars } from "../virtual-services.js";
import type { Signs } from "./signs.js";

export type Declared = KubeObject & { spec: object };

/** In Unix milliseconds, to the second. */
export const changedAt = ({ metadata }: KubeObject): number =>
  Date.parse(metadata.changedAt ?? metadata.creationTimestamp);

/** The objects, EnvoyFilters aside, from which istiod makes these resources of a proxy's, or with no names any of the type. */
export function declaredFor(
  type: XdsType,
  names: readonly string[],
  { pod, install }: Signs,
  evidence: Evidence,
): Visible<Declared> {
  const [own, root, mesh] = [namespaceOf(pod), rootNamespaceOf(install, evidence), meshConfigOf(install, evidence)];
  const hosts = names.flatMap((name) => parseClusterName(name)?.host ?? []);
  const namespaces = [own, root, ...hosts.flatMap((host) => serviceNameOf(host, install)?.namespace ?? [])];
  const isForHosts = (written: string[], holder: KubeObject): boolean =>
    type === "lds" ||
    type === "rds" ||
    names.length === 0 ||
    written.some((each) => hosts.some((host) => hostCovers(fullHost(each, holder, install), host)));
  const isInbound = type === "lds" && (names.length === 0 || isGateway(pod) || names.includes("virtualInbound"));
  const isOutbound = type !== "lds" || names.join() !== "virtualInbound";
  const isOnPod = (object: KubeObject & { spec: Targeting }): boolean =>
    [own, root].includes(namespaceOf(object)) && selectsPod(object.spec.selector?.matchLabels, pod);
  const kind =
    <T extends Declared>(resource: Resource<T>, shapes: boolean, reaches: (object: T) => boolean) =>
    (): Visible<Declared> => {
      const { objects = [], isWhole = true } = shapes ? visible(resource, namespaces, evidence) : {};
      return { objects: objects.filter((object) => isOfRevision(object, install) && reaches(object)), isWhole };
    };
  const [isRouting, isUpstream] = [isOutbound && (type === "lds" || type === "rds"), type === "cds" || type === "eds"];
  const found = mapTogether(
    [
      kind(VIRTUAL_SERVICES, isRouting, (each) => {
        const isBound = isGateway(pod) ? each.spec.gateways !== undefined : isForSidecars(each);
        const isOfType = type === "rds" ? each.spec.http : (each.spec.tcp ?? each.spec.tls);
        return isBound && isOfType !== undefined && isExportedTo(each, own, mesh);
      }),
      kind(
        DESTINATION_RULES,
        isUpstream,
        (each) => isExportedTo(each, own, mesh) && isForHosts([each.spec.host ?? ""], each),
      ),
      kind(
        SERVICE_ENTRIES,
        isRouting || isUpstream,
        (each) => isExportedTo(each, own, mesh) && isForHosts(each.spec.hosts ?? [], each),
      ),
      kind(GATEWAYS, isRouting && isGateway(pod), ({ spec }) => selectsPod(spec.selector, pod)),
      kind(
        SIDECARS,
        type === "lds" && !isGateway(pod),
        (each) => namespaceOf(each) === own && selectsPod(each.spec.workloadSelector?.labels, pod),
      ),
      kind(AUTHORIZATION_POLICIES, isInbound, isOnPod),
      kind(REQUEST_AUTHENTICATIONS, isInbound, isOnPod),
      kind(PEER_AUTHENTICATIONS, isInbound, isOnPod),
      kind(TELEMETRIES, type === "lds", isOnPod),
      kind(WASM_PLUGINS, type === "lds" || type === "ecds", isOnPod),
    ],
    (find) => find(),
  );
  return { objects: found.flatMap(({ objects }) => objects), isWhole: found.every(({ isWhole }) => isWhole) };
}
