import type {
  V1Container,
  V1ContainerStatus,
  V1DaemonSetStatus,
  V1Deployment,
  V1DeploymentStatus,
  V1EndpointSlice,
  V1ObjectMeta,
  V1Pod,
  V1Service,
} from "@kubernetes/client-node";
import type {
  Condition,
  Container,
  ContainerStatus,
  EndpointSlice,
  KubeObject,
  Labels,
  Pod,
  Rollout,
  Service,
  Workload,
} from "./kube-objects.js";

// Everything here is an allow-list: commands, arguments, environments and annotations are where secrets hide.
const KEPT_ANNOTATION =
  /(^|\.)linkerd\.io\/|^meta\.helm\.sh\/|^argocd\.argoproj\.io\/tracking-id$|^sidecar\.istio\.io\/(inject|interceptionMode)$|^(ambient|networking|traffic\.sidecar)\.istio\.io\/|^istio\.io\/(rev|dry-run)$/;
/** These hold free-form settings for the proxy, such as the headers of a trace collector. */
const FREE_FORM_ANNOTATION = /additional-env|trace/;
const KEPT_PROXY_ENV =
  /^(_l5d_|LINKERD2_PROXY_(IDENTITY_(TRUST_ANCHORS|LOCAL_NAME)|DESTINATION_(PROFILE_SUFFIXES|SVC_ADDR)|POLICY_CLUSTER_NETWORKS|INBOUND_(DEFAULT_POLICY|PORTS_DISABLE_PROTOCOL_DETECTION)|INGRESS_MODE|ADMIN_LISTEN_ADDR|TAP_SVC_NAME|LOG)$)/;
const KEPT_ISTIO_ENV = /^(CA_ADDR|TRUST_DOMAIN|ISTIO_META_(CLUSTER_ID|MESH_ID|NETWORK|INTERCEPTION_MODE))$/;
const ISTIO_CAPTURE_FLAG = /^-[ixbdoq]$/;
/** By container. Istio's `proxy` is followed by the proxy's role. */
const KEPT_FLAGS = new Map([
  ["linkerd-init", /^--(inbound-ports|outbound-ports|subnets)-to-ignore$/],
  ["istio-init", ISTIO_CAPTURE_FLAG],
  ["istio-validation", ISTIO_CAPTURE_FLAG],
  ["istio-proxy", /^(proxy|--domain)$/],
]);
const KEPT_ENV = new Map([
  ["linkerd-proxy", KEPT_PROXY_ENV],
  ["istio-proxy", KEPT_ISTIO_ENV],
  ["discovery", /^PILOT_DEBOUNCE_(AFTER|MAX)$/],
]);

export interface RawObject {
  apiVersion?: string;
  kind?: string;
  metadata?: V1ObjectMeta;
}

function keptEntries(values: Labels | undefined, isKept: (key: string) => boolean): Labels {
  return Object.fromEntries(Object.entries(values ?? {}).filter(([key]) => isKept(key)));
}

export function keepObject({ apiVersion = "", kind = "", metadata = {} }: RawObject): KubeObject {
  return {
    apiVersion,
    kind,
    metadata: {
      name: metadata.name ?? "",
      namespace: metadata.namespace ?? "",
      creationTimestamp: String(metadata.creationTimestamp ?? ""),
      deletionTimestamp: metadata.deletionTimestamp && String(metadata.deletionTimestamp),
      generation: metadata.generation,
      labels: metadata.labels ?? {},
      annotations: keptEntries(
        metadata.annotations,
        (key) => KEPT_ANNOTATION.test(key) && !FREE_FORM_ANNOTATION.test(key),
      ),
      ownerReferences: metadata.ownerReferences?.map(({ kind, name, controller }) => ({ kind, name, controller })),
    },
  };
}

function meshSettings({ name, env = [], args = [] }: V1Container): Labels {
  return Object.fromEntries([
    ...args.flatMap((flag, index) => (KEPT_FLAGS.get(name)?.test(flag) ? [[flag, args[index + 1] ?? ""]] : [])),
    ...env.flatMap(({ name: key, value }) =>
      KEPT_ENV.get(name)?.test(key) && value !== undefined ? [[key, value]] : [],
    ),
  ]);
}

function keepContainer(container: V1Container): Container {
  const { name, image = "", ports = [] } = container;
  return {
    name,
    image,
    ports: ports.map(({ name, containerPort, protocol }) => ({ name, containerPort, protocol })),
    settings: meshSettings(container),
    httpProbes: [container.livenessProbe, container.readinessProbe, container.startupProbe].flatMap((probe) =>
      probe?.httpGet ? [{ path: (probe.httpGet.path ?? "/").replace(/\?.*/s, ""), port: probe.httpGet.port }] : [],
    ),
  };
}

function keepContainerStatus({ name, ready, restartCount, state }: V1ContainerStatus): ContainerStatus {
  return { name, ready, restartCount, reason: state?.waiting?.reason ?? state?.terminated?.reason };
}

function keepConditions(
  conditions: readonly (Omit<Condition, "lastTransitionTime"> & { lastTransitionTime?: Date })[] = [],
): Condition[] {
  return conditions.map(({ type, status, reason, lastTransitionTime }) => ({
    type,
    status,
    reason,
    lastTransitionTime: lastTransitionTime && String(lastTransitionTime),
  }));
}

export function keepPod(pod: V1Pod): Pod {
  const { spec, status = {} } = pod;
  return {
    ...keepObject(pod),
    spec: {
      nodeName: spec?.nodeName,
      serviceAccountName: spec?.serviceAccountName ?? "default",
      hostNetwork: spec?.hostNetwork,
      containers: [...(spec?.containers ?? []), ...(spec?.initContainers ?? [])].map(keepContainer),
    },
    status: {
      phase: status.phase,
      ips: status.podIPs?.map(({ ip }) => ip) ?? [],
      conditions: keepConditions(status.conditions),
      containers: [...(status.containerStatuses ?? []), ...(status.initContainerStatuses ?? [])].map(
        keepContainerStatus,
      ),
    },
  };
}

function keepRollout({ kind, metadata, spec, status }: V1Deployment): Rollout | undefined {
  if (kind === "Job" || !status) return undefined;
  const counts: V1DeploymentStatus & Partial<V1DaemonSetStatus> = status;
  const updated = counts.updatedReplicas ?? counts.updatedNumberScheduled ?? 0;
  const wanted = spec?.replicas ?? counts.desiredNumberScheduled ?? 0;
  const all = kind === "Deployment" ? (counts.replicas ?? 0) : wanted;
  return {
    wanted,
    updated,
    ready: counts.readyReplicas ?? counts.numberReady ?? 0,
    isReplacing: (status.observedGeneration ?? 0) < (metadata?.generation ?? 0) || updated < all,
  };
}

/** StatefulSets, DaemonSets and Jobs have the same shape in the fields that are kept. */
export function keepWorkload(workload: V1Deployment): Workload {
  const { spec, status } = workload;
  const template = keepObject({ metadata: spec?.template.metadata }).metadata;
  return {
    ...keepObject(workload),
    spec: {
      replicas: spec?.replicas,
      selector: spec?.selector ?? {},
      templateLabels: template.labels,
      templateAnnotations: template.annotations,
      serviceAccountName: spec?.template.spec?.serviceAccountName ?? "default",
      templatePorts: Object.fromEntries(
        (spec?.template.spec?.containers ?? []).map(keepContainer).map(({ name, ports }) => [name, ports]),
      ),
    },
    status: { conditions: keepConditions(status?.conditions), rollout: keepRollout(workload) },
  };
}

export function keepService(service: V1Service): Service {
  const {
    type,
    clusterIP,
    clusterIPs,
    externalName,
    selector,
    ports,
    internalTrafficPolicy,
    publishNotReadyAddresses,
  } = service.spec ?? {};
  const object = keepObject(service);
  return {
    ...object,
    metadata: { ...object.metadata, resourceVersion: service.metadata?.resourceVersion },
    spec: {
      type,
      clusterIP,
      clusterIPs,
      externalName,
      selector,
      ports,
      internalTrafficPolicy,
      publishNotReadyAddresses,
    },
  };
}

export function keepSlice(slice: V1EndpointSlice): EndpointSlice {
  return {
    ...keepObject(slice),
    addressType: slice.addressType,
    endpoints: slice.endpoints ?? [],
    ports: slice.ports ?? [],
  };
}

export function keepSpec<T extends KubeObject>(raw: RawObject & { spec?: unknown; status?: unknown }): T {
  return { ...keepObject(raw), spec: raw.spec ?? {}, status: raw.status } as KubeObject as T;
}
