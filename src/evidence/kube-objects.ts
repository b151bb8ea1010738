// The parts of Kubernetes objects that meshdx keeps. kube-redaction.ts drops the rest.

export type Labels = Record<string, string>;

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    /** Empty for cluster-scoped objects. */
    namespace: string;
    creationTimestamp: string;
    /** When its spec was last written. Kept for Istio's objects only. */
    changedAt?: string;
    deletionTimestamp?: string;
    /** Rises with each change of the spec. */
    generation?: number;
    /** Kept for Services only, which have no generation. */
    resourceVersion?: string;
    labels: Labels;
    annotations: Labels;
    ownerReferences?: { kind: string; name: string; controller?: boolean }[];
  };
}

export interface LabelSelector {
  matchLabels?: Labels;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
}

export interface HttpProbe {
  path: string;
  port: number | string;
}

export interface Container {
  name: string;
  image: string;
  ports: { name?: string; containerPort: number; protocol?: string }[];
  /** Only the mesh's own: the proxy's environment, and the flags of its iptables set-up. */
  settings: Labels;
  httpProbes: HttpProbe[];
}

export interface ContainerStatus {
  name: string;
  ready: boolean;
  restartCount: number;
  /** Such as CrashLoopBackOff; absent while running. */
  reason?: string;
}

export interface Pod extends KubeObject {
  /** `containers` includes init containers, where native sidecars live. */
  spec: { nodeName?: string; serviceAccountName: string; hostNetwork?: boolean; containers: Container[] };
  status: { phase?: string; ips: string[]; conditions: Condition[]; containers: ContainerStatus[] };
}

export interface Workload extends KubeObject {
  spec: {
    replicas?: number;
    selector: LabelSelector;
    templateLabels: Labels;
    templateAnnotations: Labels;
    /** Absent in an older recording, as are `templatePorts`. */
    serviceAccountName?: string;
    /** By container. */
    templatePorts?: Record<string, Container["ports"]>;
  };
  /** `rollout` is absent for a Job, and in an older recording. */
  status: { conditions: Condition[]; rollout?: Rollout };
}

export interface Rollout {
  wanted: number;
  /** Of the present template. */
  updated: number;
  ready: number;
  /** Its controller has not seen the present spec, or pods of an earlier template are left. */
  isReplacing: boolean;
}

export interface ServicePort {
  name?: string;
  port: number;
  targetPort?: number | string;
  protocol?: string;
  appProtocol?: string;
}

export interface Service extends KubeObject {
  spec: {
    type?: string;
    clusterIP?: string;
    clusterIPs?: string[];
    externalName?: string;
    selector?: Labels;
    ports?: ServicePort[];
    internalTrafficPolicy?: string;
    publishNotReadyAddresses?: boolean;
  };
}

export interface SliceEndpoint {
  addresses: string[];
  conditions?: { ready?: boolean; terminating?: boolean };
  hostname?: string;
  nodeName?: string;
  zone?: string;
  hints?: { forZones?: { name: string }[] };
  targetRef?: { kind?: string; name?: string; namespace?: string };
}

export interface EndpointSlice extends KubeObject {
  addressType: string;
  endpoints: SliceEndpoint[];
  ports: { name?: string; port?: number; protocol?: string }[];
}
