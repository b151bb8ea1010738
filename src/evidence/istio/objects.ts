import type { JsonObject } from "../envoy/messages.js";
import type { Condition, KubeObject, Labels } from "../kube-objects.js";

// The parts of Istio's objects that the rules read.

export interface StringMatch {
  exact?: string;
  prefix?: string;
  regex?: string;
}

/** Who a rule of a VirtualService is for. */
export interface SourceMatch {
  port?: number;
  sourceLabels?: Labels;
  sourceNamespace?: string;
  gateways?: string[];
}

export interface HttpMatch extends SourceMatch {
  name?: string;
  uri?: StringMatch;
  ignoreUriCase?: boolean;
  method?: StringMatch;
  authority?: StringMatch;
  headers?: Record<string, StringMatch>;
  withoutHeaders?: Record<string, StringMatch>;
  queryParams?: Record<string, StringMatch>;
}

export interface HeaderEdits {
  request?: { set?: Labels; add?: Labels };
  response?: { set?: Labels; add?: Labels };
}

export interface RouteDestination {
  destination?: { host?: string; subset?: string; port?: { number?: number } };
  weight?: number;
  headers?: HeaderEdits;
}

export interface HttpRule {
  name?: string;
  match?: HttpMatch[];
  route?: RouteDestination[];
  mirror?: RouteDestination["destination"];
  mirrors?: RouteDestination[];
  delegate?: { name?: string; namespace?: string };
  directResponse?: { status?: number; body?: Labels };
  timeout?: string;
  rewrite?: { uri?: string; authority?: string; uriRegexRewrite?: { rewrite?: string } };
  redirect?: { uri?: string };
  headers?: HeaderEdits;
}

export interface VirtualService extends KubeObject {
  spec: {
    hosts?: string[];
    gateways?: string[];
    exportTo?: string[];
    http?: HttpRule[];
    tls?: { match?: (SourceMatch & { sniHosts?: string[] })[]; route?: RouteDestination[] }[];
    tcp?: { match?: SourceMatch[]; route?: RouteDestination[] }[];
  };
}

export interface TrafficPolicy {
  tls?: { mode?: string; credentialName?: string; sni?: string; subjectAltNames?: string[] };
  connectionPool?: { tcp?: JsonObject; http?: JsonObject };
  outlierDetection?: JsonObject;
  loadBalancer?: JsonObject;
  portLevelSettings?: (Omit<TrafficPolicy, "portLevelSettings"> & { port?: { number?: number } })[];
}

export interface Subset {
  name: string;
  labels?: Labels;
  trafficPolicy?: TrafficPolicy;
}

export interface DestinationRule extends KubeObject {
  spec: {
    host?: string;
    exportTo?: string[];
    workloadSelector?: { matchLabels?: Labels };
    trafficPolicy?: TrafficPolicy;
    subsets?: Subset[];
  };
}

export interface IstioPort {
  number?: number;
  name?: string;
  protocol?: string;
}

export interface Sidecar extends KubeObject {
  spec: {
    workloadSelector?: { labels?: Labels };
    ingress?: { port?: IstioPort; defaultEndpoint?: string }[];
    egress?: { port?: IstioPort; hosts?: string[] }[];
    outboundTrafficPolicy?: { mode?: string };
  };
}

export interface GatewayServer {
  bind?: string;
  port?: IstioPort;
  hosts?: string[];
  tls?: { mode?: string; credentialName?: string; credentialNames?: string[]; httpsRedirect?: boolean };
}

export interface Gateway extends KubeObject {
  spec: { selector?: Labels; servers?: GatewayServer[] };
}

export interface ServiceEntry extends KubeObject {
  spec: {
    hosts?: string[];
    addresses?: string[];
    ports?: (IstioPort & { targetPort?: number })[];
    location?: string;
    resolution?: string;
    endpoints?: { address?: string; labels?: Labels }[];
    workloadSelector?: { labels?: Labels };
    exportTo?: string[];
  };
  status?: { addresses?: { value?: string; host?: string }[]; conditions?: Condition[] };
}

export interface WorkloadEntry extends KubeObject {
  spec: { address?: string; labels?: Labels; serviceAccount?: string };
}

export interface TargetRef {
  group?: string;
  kind?: string;
  name?: string;
}

/** A policy names pods by a selector, or gateways and Services by reference. With neither it covers its namespace. */
export interface Targeting {
  selector?: { matchLabels?: Labels };
  targetRef?: TargetRef;
  targetRefs?: TargetRef[];
}

export interface PatchMatch {
  context?: string;
  proxy?: { proxyVersion?: string; metadata?: JsonObject };
  cluster?: { name?: string; service?: string; subset?: string; portNumber?: number };
  listener?: {
    name?: string;
    portNumber?: number;
    listenerFilter?: string;
    filterChain?: {
      name?: string;
      sni?: string;
      transportProtocol?: string;
      applicationProtocols?: string;
      destinationPort?: number;
      filter?: { name?: string; subFilter?: { name?: string } };
    };
  };
  routeConfiguration?: {
    name?: string;
    portNumber?: number;
    portName?: string;
    gateway?: string;
    vhost?: { name?: string; domainName?: string; route?: { name?: string; action?: string } };
  };
}

export interface ConfigPatch {
  applyTo?: string;
  match?: PatchMatch;
  /** `value` is in the one form of Envoy's messages, and redacted as they are, so that it compares with a proxy's config. */
  patch?: { operation?: string; value?: JsonObject };
}

export interface EnvoyFilter extends KubeObject {
  spec: {
    workloadSelector?: { labels?: Labels };
    targetRefs?: TargetRef[];
    priority?: number;
    configPatches?: ConfigPatch[];
  };
}

export interface AuthorizationRule {
  from?: { source?: Record<string, string[] | undefined> }[];
  to?: { operation?: Record<string, string[] | undefined> }[];
  when?: { key?: string; values?: string[]; notValues?: string[] }[];
}

export interface AuthorizationPolicy extends KubeObject {
  spec: Targeting & { action?: string; provider?: { name?: string }; rules?: AuthorizationRule[] };
}

export interface PeerAuthentication extends KubeObject {
  spec: Targeting & { mtls?: { mode?: string }; portLevelMtls?: Record<string, { mode?: string }> };
}

export interface JwtRule {
  issuer?: string;
  audiences?: string[];
  jwks?: string;
  jwksUri?: string;
}

export interface RequestAuthentication extends KubeObject {
  spec: Targeting & { jwtRules?: JwtRule[] };
}

export interface MeshConfig {
  rootNamespace?: string;
  outboundMode?: string;
  enableAutoMtls?: boolean;
  /** The control plane watches only some namespaces. */
  hasDiscoverySelectors: boolean;
  /** It also takes config from servers other than Kubernetes. */
  hasConfigSources?: boolean;
  /** The extension providers that a CUSTOM policy can name. Absent in an older recording. */
  authorizers?: string[];
  defaultExports: { Service?: string[]; VirtualService?: string[]; DestinationRule?: string[] };
}

/** A Telemetry or a WasmPlugin. */
export interface Extension extends KubeObject {
  spec: Targeting & { accessLogging?: { filter?: { expression?: string } }[] };
}
