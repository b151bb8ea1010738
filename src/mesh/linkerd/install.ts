import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { installValues } from "../../evidence/linkerd/resources.js";
import { CONTROL_PLANE_LABEL, isMeshed, OPAQUE_PORTS, proxySettings, proxyVersion } from "./proxy.js";
import { minorVersion } from "./versions.js";

export const USUAL_NAMESPACE = "linkerd";
const STOCK_OPAQUE_PORTS = "25,587,3306,4444,5432,6379,9300,11211";
const STOCK_NETWORKS = "10.0.0.0/8,100.64.0.0/10,172.16.0.0/12,192.168.0.0/16,fd00::/8";
export const ALL_NETWORKS = ["0.0.0.0/0", "::/0"];

/** The settings of one Linkerd control plane. */
export interface Install {
  namespace: string;
  clusterDomain: string;
  trustDomain: string;
  clusterNetworks: string[];
  probeNetworks: string[];
  /** Absent when ConfigMap linkerd-config cannot be read; each pod's own copy then stands in. */
  defaultInboundPolicy?: string;
  opaquePorts: string;
  ipv6: boolean;
  version?: string;
  issuerScheme?: string;
  egressNamespace: string;
}

/** A user with no rights in the control plane's namespace gets the settings that were injected into `pods`. */
export function installOf(pods: readonly Pod[], chosenNamespace: string | undefined, evidence: Evidence): Install {
  const meshed = pods.filter(isMeshed);
  const namespace = chosenNamespace ?? meshed[0]?.metadata.labels[CONTROL_PLANE_LABEL] ?? USUAL_NAMESPACE;
  const values = evidence.maybe(installValues(namespace));
  const injected = meshed[0] ? proxySettings(meshed[0]) : {};
  const withStockPorts = meshed.find(({ metadata }) => !metadata.annotations[OPAQUE_PORTS]);
  const injectedPorts =
    withStockPorts && proxySettings(withStockPorts).LINKERD2_PROXY_INBOUND_PORTS_DISABLE_PROTOCOL_DETECTION;
  const injectedDomain = /\.svc\.(.+?)\.?:\d+$/.exec(injected.LINKERD2_PROXY_DESTINATION_SVC_ADDR ?? "")?.[1];
  const clusterDomain = values?.clusterDomain ?? injectedDomain ?? "cluster.local";
  return {
    namespace,
    clusterDomain,
    trustDomain: values?.identityTrustDomain || injected._l5d_trustdomain || clusterDomain,
    clusterNetworks: (
      values?.clusterNetworks ??
      injected.LINKERD2_PROXY_POLICY_CLUSTER_NETWORKS ??
      STOCK_NETWORKS
    ).split(","),
    probeNetworks: values?.probeNetworks ?? ALL_NETWORKS,
    defaultInboundPolicy: values?.defaultInboundPolicy,
    opaquePorts: values?.opaquePorts ?? injectedPorts ?? STOCK_OPAQUE_PORTS,
    ipv6: values ? values.disableIPv6 === false : injected.LINKERD2_PROXY_ADMIN_LISTEN_ADDR?.startsWith("[") === true,
    version: values?.linkerdVersion ?? (meshed[0] && proxyVersion(meshed[0])),
    issuerScheme: values?.issuerScheme,
    egressNamespace: values?.egressNamespace ?? "linkerd-egress",
  };
}

/** Whether the control plane has what 2.`minor` brought. An unknown version counts as current. */
export function isAtLeast({ version }: Install, minor: number): boolean {
  return (minorVersion(version) ?? minor) >= minor;
}

export function identityOf(
  install: Pick<Install, "namespace" | "trustDomain">,
  namespace: string,
  serviceAccount: string,
): string {
  return `${serviceAccount}.${namespace}.serviceaccount.identity.${install.namespace}.${install.trustDomain}`;
}

export function podIdentity(install: Install, { metadata, spec }: Pod): string {
  return identityOf(install, metadata.namespace, spec.serviceAccountName);
}

/** "client.shop" for the identity of ServiceAccount client in namespace shop. */
export function shortIdentity(install: Install, identity: string): string {
  const suffix = `.serviceaccount.identity.${install.namespace}.${install.trustDomain}`;
  return identity.endsWith(suffix) ? identity.slice(0, -suffix.length) : identity;
}
