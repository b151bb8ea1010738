import type { Reference } from "../gateway-api.js";
import type { Condition, KubeObject, LabelSelector } from "../kube-objects.js";

export interface RequestCondition {
  all?: (RequestCondition | null)[];
  any?: (RequestCondition | null)[];
  not?: RequestCondition;
  method?: string;
  pathRegex?: string;
}

export interface ResponseCondition {
  all?: (ResponseCondition | null)[];
  any?: (ResponseCondition | null)[];
  not?: ResponseCondition;
  status?: { min?: number; max?: number };
}

export interface ProfileRouteSpec {
  name: string;
  condition?: RequestCondition;
  responseClasses?: { condition?: ResponseCondition; isFailure?: boolean }[];
  isRetryable?: boolean;
  timeout?: string;
}

export interface ServiceProfile extends KubeObject {
  spec: {
    routes?: ProfileRouteSpec[];
    retryBudget?: { retryRatio?: number; minRetriesPerSecond?: number; ttl?: string };
    dstOverrides?: { authority?: string; weight?: string | number }[];
    opaquePorts?: unknown;
  };
}

export interface Server extends KubeObject {
  spec: { podSelector?: LabelSelector; port: number | string; proxyProtocol?: string; accessPolicy?: string };
}

export interface NetworkSpec {
  cidr: string;
  except?: string[];
}

export interface AuthorizationPolicy extends KubeObject {
  spec: { targetRef: Reference; requiredAuthenticationRefs?: Reference[] };
}

export interface ServerAuthorization extends KubeObject {
  spec: {
    server: { name?: string; selector?: LabelSelector };
    client: {
      networks?: NetworkSpec[];
      unauthenticated?: boolean;
      meshTLS?: { unauthenticatedTLS?: boolean; identities?: string[]; serviceAccounts?: Reference[] };
    };
  };
}

export interface MeshTlsAuthentication extends KubeObject {
  spec: { identities?: string[]; identityRefs?: Reference[] };
}

export interface NetworkAuthentication extends KubeObject {
  spec: { networks?: NetworkSpec[] };
}

export interface RateLimitPolicy extends KubeObject {
  spec: {
    targetRef: Reference;
    total?: { requestsPerSecond: number };
    identity?: { requestsPerSecond: number };
    overrides?: { requestsPerSecond: number; clientRefs?: Reference[] }[];
  };
  status?: { conditions?: Condition[] };
}

export interface EgressNetwork extends KubeObject {
  spec: { trafficPolicy: string; networks?: NetworkSpec[] };
}

/** The few values of ConfigMap linkerd-config that bear on traffic. */
export interface InstallValues {
  clusterDomain?: string;
  identityTrustDomain?: string;
  clusterNetworks?: string;
  linkerdVersion?: string;
  defaultInboundPolicy?: string;
  opaquePorts?: string;
  probeNetworks?: string[];
  issuerScheme?: string;
  disableIPv6?: boolean;
  egressNamespace?: string;
}
