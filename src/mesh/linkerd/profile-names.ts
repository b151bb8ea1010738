import type { KubeObject } from "../../evidence/kube-objects.js";
import type { ServiceProfile } from "../../evidence/linkerd/objects.js";
import { unique } from "../../support/collections.js";
import { nearest } from "../../support/nearest.js";
import { isPublicName } from "../kube/dns.js";
import { parseAuthority, type ServiceName } from "../kube/services.js";
import type { Install } from "./install.js";

/** What a profile's name binds it to. A malformed one is meant for `service`, and can be no Service's name. */
export type ProfileName = { type: "service" | "malformed"; service: ServiceName } | { type: "outside" };

const STOCK_DOMAIN = "cluster.local";

/** Where no proxy or config gave the cluster's domain, any may be right that is not a slip of the usual one. */
function isOtherDomain(
  domain: string,
  { clusterDomain, version }: Pick<Install, "clusterDomain" | "version">,
): boolean {
  const isSlip = (meant: string): boolean =>
    meant.startsWith(domain) || domain.startsWith(meant) || nearest(domain, [meant]) !== undefined;
  return domain !== STOCK_DOMAIN && !isSlip(clusterDomain) && (version === undefined || isPublicName(domain));
}

/** The cluster's domain, where files alone must tell and all their profiles are named for another than the usual. */
export function otherDomainIn(objects: readonly KubeObject[]): string | undefined {
  const profiles = objects.filter(({ kind }) => kind === "ServiceProfile");
  const [domain, ...others] = unique(profiles.flatMap(({ metadata }) => metadata.name.split(".svc.")[1] ?? []));
  return domain && others.length === 0 && isOtherDomain(domain, { clusterDomain: STOCK_DOMAIN }) ? domain : undefined;
}

export function readProfileName(
  { metadata: { name, namespace } }: ServiceProfile,
  install: Install,
  isLocalService: (name: string) => boolean,
): ProfileName {
  const address = parseAuthority(name, install.clusterDomain);
  // The destination controller looks a profile up by the Service's name, even for one pod of it.
  if (address) return { type: address.hostname ? "malformed" : "service", service: address };
  const [first = "", second, third, ...rest] = name.split(".");
  if (third === "svc" && rest.length > 0 && isOtherDomain(rest.join("."), install)) return { type: "outside" };
  const isMeantForCluster =
    second === undefined ||
    [second, third].includes("svc") ||
    name.endsWith(`.${install.clusterDomain}`) ||
    (!isPublicName(name) && (second === namespace || (third === undefined && isLocalService(first))));
  const written = second === undefined || ["svc", "cluster"].includes(second) ? namespace : second;
  return isMeantForCluster ? { type: "malformed", service: { namespace: written, name: first } } : { type: "outside" };
}
