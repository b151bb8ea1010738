import { GATEWAY_GROUP } from "../../evidence/gateway-api.js";
import { isRecord } from "../../support/collections.js";
import { inVersions, type Kind, rootShape } from "./kind.js";
import type { Place } from "./place.js";
import { array, BOOLEAN, INT_OR_STRING, INTEGER, object, type Shape, TEXT, TEXT_MAP } from "./shape.js";

// Kubernetes' own kinds, in the fields that rules read. The rest of them is left to the API server.

const part = (fields: Record<string, Shape>, ...required: string[]): Shape => ({
  ...object(fields, ...required),
  others: "unread",
});
const whole = (fields: Record<string, Shape>): Shape => ({ ...rootShape(fields), others: "unread" });

const PROTOCOL: Shape = { ...TEXT, default: "TCP" };
const PROBE = part({ httpGet: part({ path: TEXT, port: INT_OR_STRING }) });
const CONTAINER = part({
  name: TEXT,
  image: TEXT,
  args: array(TEXT),
  env: array(part({ name: TEXT, value: TEXT })),
  ports: array(part({ name: TEXT, containerPort: INTEGER, protocol: PROTOCOL })),
  livenessProbe: PROBE,
  readinessProbe: PROBE,
  startupProbe: PROBE,
});
const POD_SPEC = part({
  nodeName: TEXT,
  serviceAccountName: TEXT,
  hostNetwork: BOOLEAN,
  containers: array(CONTAINER),
  initContainers: array(CONTAINER),
});
// The default spares `keep` a test, for a patch that names no template.
const TEMPLATE: Shape = {
  ...part({ metadata: part({ labels: TEXT_MAP, annotations: TEXT_MAP }), spec: POD_SPEC }),
  default: {},
};
const SELECTOR = part({
  matchLabels: TEXT_MAP,
  matchExpressions: array(part({ key: TEXT, operator: TEXT, values: array(TEXT) }, "key", "operator")),
});
const SET = { selector: SELECTOR, template: TEMPLATE };
const REPLICATED = whole({ spec: part({ ...SET, replicas: { ...INTEGER, default: 1 } }) });

const SERVICE_SPEC = part({
  type: { ...TEXT, default: "ClusterIP" },
  clusterIP: TEXT,
  clusterIPs: array(TEXT),
  externalName: TEXT,
  selector: TEXT_MAP,
  ports: array(
    part({ name: TEXT, port: INTEGER, targetPort: INT_OR_STRING, protocol: PROTOCOL, appProtocol: TEXT }, "port"),
  ),
  internalTrafficPolicy: TEXT,
  publishNotReadyAddresses: BOOLEAN,
});

const ENDPOINT = part(
  {
    addresses: array(TEXT),
    conditions: part({ ready: BOOLEAN, serving: BOOLEAN, terminating: BOOLEAN }),
    hostname: TEXT,
    nodeName: TEXT,
    zone: TEXT,
    hints: part({ forZones: array(part({ name: TEXT })) }),
    targetRef: part({ kind: TEXT, name: TEXT, namespace: TEXT }),
  },
  "addresses",
);
const SLICE = whole({
  addressType: TEXT,
  endpoints: array(ENDPOINT),
  ports: array(part({ name: { ...TEXT, default: "" }, port: INTEGER, protocol: PROTOCOL })),
});

function completeService(root: Place): void {
  const { value: spec } = root.at("spec");
  for (const { value: port } of root.each("spec.ports.*")) if (isRecord(port)) port.targetPort ||= port.port;
  if (isRecord(spec) && spec.type !== "ExternalName") spec.internalTrafficPolicy ??= "Cluster";
}

function completeNamespace(root: Place): void {
  const { value: metadata } = root.at("metadata");
  if (isRecord(metadata))
    metadata.labels = { ...(metadata.labels ?? {}), "kubernetes.io/metadata.name": metadata.name };
}

const v1 = (group: string, kind: string, shape: Shape): Kind => ({ group, kind, shapes: { v1: shape } });

export const BUILT_IN_KINDS: readonly Kind[] = [
  { ...v1("", "Service", whole({ spec: SERVICE_SPEC })), complete: completeService },
  v1("", "Pod", whole({ spec: POD_SPEC })),
  v1("apps", "Deployment", REPLICATED),
  v1("apps", "StatefulSet", REPLICATED),
  v1("apps", "ReplicaSet", REPLICATED),
  v1("apps", "DaemonSet", whole({ spec: part(SET) })),
  v1("batch", "Job", whole({ spec: part(SET) })),
  v1("batch", "CronJob", whole({ spec: part({ jobTemplate: part({ spec: part(SET) }) }) })),
  { ...v1("", "Namespace", whole({})), complete: completeNamespace, isContext: true },
  { ...v1("discovery.k8s.io", "EndpointSlice", SLICE), isContext: true },
  {
    group: GATEWAY_GROUP,
    kind: "ReferenceGrant",
    shapes: inVersions(["v1beta1", "v1", "v1alpha2"], whole({})),
    isContext: true,
  },
];
