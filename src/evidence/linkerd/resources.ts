import { load } from "js-yaml";
import { pemCertificates } from "../../support/pem.js";
import type { RouteObject } from "../gateway-api.js";
import { GRPC_ROUTES, HTTP_ROUTES, keepRoute, TCP_ROUTES, TLS_ROUTES } from "../gateway-api.js";
import type { KubeObject } from "../kube-objects.js";
import { builtIn, get, type Resource } from "../kube-queries.js";
import { keepSpec, type RawObject } from "../kube-redaction.js";
import type { Query } from "../query.js";
import type {
  AuthorizationPolicy,
  EgressNetwork,
  InstallValues,
  MeshTlsAuthentication,
  NetworkAuthentication,
  RateLimitPolicy,
  Server,
  ServerAuthorization,
  ServiceProfile,
} from "./objects.js";

export const POLICY_GROUP = "policy.linkerd.io";

function policy<T extends KubeObject>(plural: string, ...versions: string[]): Resource<T> {
  return { group: POLICY_GROUP, plural, versions, keep: keepSpec<T> };
}

export const PROFILES: Resource<ServiceProfile> = {
  group: "linkerd.io",
  plural: "serviceprofiles",
  versions: ["v1alpha2"],
  keep: keepSpec<ServiceProfile>,
};

export const ROUTES: readonly Resource<RouteObject>[] = [
  HTTP_ROUTES,
  { group: POLICY_GROUP, plural: "httproutes", versions: ["v1beta3", "v1beta2"], keep: keepRoute },
  GRPC_ROUTES,
  TLS_ROUTES,
  TCP_ROUTES,
];

export const SERVERS = policy<Server>("servers", "v1beta3", "v1beta2", "v1beta1");
export const AUTHORIZATION_POLICIES = policy<AuthorizationPolicy>("authorizationpolicies", "v1alpha1");
export const SERVER_AUTHORIZATIONS = policy<ServerAuthorization>("serverauthorizations", "v1beta1");
export const MESH_TLS_AUTHENTICATIONS = policy<MeshTlsAuthentication>("meshtlsauthentications", "v1alpha1");
export const NETWORK_AUTHENTICATIONS = policy<NetworkAuthentication>("networkauthentications", "v1alpha1");
export const RATE_LIMITS = policy<RateLimitPolicy>("httplocalratelimitpolicies", "v1alpha1");
export const EGRESS_NETWORKS = policy<EgressNetwork>("egressnetworks", "v1alpha1");

interface ChartValues extends InstallValues {
  proxy?: { defaultInboundPolicy?: string; opaquePorts?: string };
  policyController?: { probeNetworks?: string[] };
  identity?: { issuer?: { scheme?: string } };
  egress?: { globalEgressNetworkNamespace?: string };
}

function dataOf(raw: RawObject, key: string): string {
  const text = (raw as { data?: Record<string, string> }).data?.[key];
  if (text === undefined) throw new Error(`it has no key "${key}"`);
  return text;
}

// The chart's values can hold webhook keys, so only these are kept, and a parse error quotes none of the text.
function keepInstallValues(raw: RawObject): InstallValues {
  const text = dataOf(raw, "values");
  let values: ChartValues;
  try {
    values = load(text, { json: true }) as ChartValues;
  } catch {
    throw new Error("its values are not YAML");
  }
  return {
    clusterDomain: values.clusterDomain,
    identityTrustDomain: values.identityTrustDomain,
    clusterNetworks: values.clusterNetworks,
    linkerdVersion: values.linkerdVersion,
    disableIPv6: values.disableIPv6,
    defaultInboundPolicy: values.proxy?.defaultInboundPolicy,
    opaquePorts: values.proxy?.opaquePorts,
    probeNetworks: values.policyController?.probeNetworks,
    issuerScheme: values.identity?.issuer?.scheme,
    egressNamespace: values.egress?.globalEgressNetworkNamespace,
  };
}

export function installValues(meshNamespace: string): Query<InstallValues | null> {
  return get(builtIn("", "configmaps", keepInstallValues), meshNamespace, "linkerd-config");
}

export const TRUST_ROOTS_NAME = "linkerd-identity-trust-roots";

/** The PEM certificates of the trust bundle, and nothing else that someone may have pasted beside them. */
export function trustRoots(meshNamespace: string): Query<string | null> {
  const keep = (raw: RawObject): string => pemCertificates(dataOf(raw, "ca-bundle.crt")).join("\n");
  return get(builtIn("", "configmaps", keep), meshNamespace, TRUST_ROOTS_NAME);
}
