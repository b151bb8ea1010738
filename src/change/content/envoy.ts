import type { Dump } from "../../evidence/envoy/dump.js";
import { referencesOf } from "../../evidence/envoy/references.js";
import { type Resource, type ResourceSet, XDS, XDS_TYPES, type XdsType } from "../../evidence/envoy/resources.js";
import type { Served } from "../../evidence/envoy/subscription.js";
import { configOf } from "../../mesh/envoy/config.js";
import { mentionsOf } from "../../mesh/istio/sync/own-address.js";
import { unique } from "../../support/collections.js";
import { isIP } from "../../support/ip.js";
import type { HolderContent, Unread } from "./content.js";
import { envoyFacts } from "./envoy-facts.js";
import { comparedForm } from "./envoy-form.js";
import { holderOf, type Piece } from "./holder.js";

export interface EnvoyOptions {
  /** Keeps each body: as it is compared, or as it was read and then without static resources and secrets. */
  bodies?: "compared" | "read";
  /** The proxy's own, where its bootstrap does not give them. */
  addresses?: readonly string[];
}

function ownAddresses({ bootstrap }: ResourceSet): string[] {
  const { id = "", metadata } = bootstrap?.node ?? {};
  return [id.split("~")[1] ?? "", ...String(metadata?.INSTANCE_IPS ?? "").split(",")].filter((each) => isIP(each));
}

/** The Service, where this is one of the listeners that istiod makes for each pod of a headless one. */
function headlessBehind(resource: Resource<"lds">, set: ResourceSet): string | undefined {
  const ip = resource.body.address?.socket_address?.address ?? "";
  if (!resource.name.startsWith(`${ip}_`) || ip === "0.0.0.0" || ip === "::") return undefined;
  return referencesOf(resource).flatMap(({ type, name }) => {
    const isDirect = type === "cds" && configOf(set).find("cds", name)?.body.type === "ORIGINAL_DST";
    return (isDirect && /^outbound\|\d+\|[^|]*\|(.+?)\.svc\./.exec(name)?.[1]) || [];
  })[0];
}

function standIns(resource: Resource, set: ResourceSet, own: readonly string[]): [ip: string, standIn: string][] {
  const owns = own.map((ip): [string, string] => [ip, "own-address"]);
  if (resource.type !== "lds") return owns;
  const service = headlessBehind(resource, set);
  if (!service) return owns;
  const { address, additional_addresses: more = [] } = resource.body;
  const ips = [address, ...more.map((each) => each.address)].flatMap((each) => each?.socket_address?.address ?? []);
  return [...ips.map((ip): [string, string] => [ip, `a-pod-of-${service}`]), ...owns];
}

/** Envoy also lists the hosts of other clusters, which for some come and go with traffic, and may leave out an empty set. */
function withDiscoveredEndpoints(set: ResourceSet): (Resource & { isImplied?: true })[] {
  const config = configOf(set);
  const wanted = new Set(
    config
      .all("cds")
      .flatMap(({ name, body }) => (body.type === "EDS" ? [body.eds_cluster_config?.service_name ?? name] : [])),
  );
  const empty = config.isComplete("eds") ? [...wanted].filter((name) => !config.find("eds", name)) : [];
  return [
    ...set.resources.filter(({ type, name }) => type !== "eds" || wanted.has(name) || !config.find("cds", name)),
    ...empty.map((name) => ({ type: "eds" as const, name, body: {}, isImplied: true as const })),
  ];
}

/** A dump has no section for a type that nothing asks for. */
function isUnused(type: XdsType, set: ResourceSet): boolean {
  const config = configOf(set);
  if (type === "eds") return config.isComplete("cds") && config.all("cds").every(({ body }) => body.type !== "EDS");
  if (!config.isComplete("lds") || (type !== "rds" && type !== "ecds")) return false;
  return config.all("lds").every((listener) => referencesOf(listener).every((each) => each.type !== type));
}

function unreadIn(set: ResourceSet & Partial<Served>): Record<string, Unread> {
  const unread: Record<string, Unread> = {};
  for (const type of XDS_TYPES)
    if (!set.complete.includes(type) && !isUnused(type, set))
      unread[type] = { why: `not every ${XDS[type].noun} was read` };
  if (!set.bootstrap && !set.resources.some(({ isStatic }) => isStatic))
    unread.static = { why: "the bootstrap was not read" };
  for (const { type, name, how } of set.missing ?? [])
    if (how === "unanswered") unread[`${type} ${name}`.trim()] = { why: "the server did not answer", failed: true };
  for (const { type, detail } of set.faults ?? []) unread[type] = { why: detail, failed: true };
  return unread;
}

/** What one Envoy holds or is served, such that two pods of one workload give the same. */
export function envoyContent(dump: ResourceSet, { bodies, addresses = [] }: EnvoyOptions = {}): HolderContent {
  const own = unique([...addresses, ...ownAddresses(dump)]);
  const unread = unreadIn(dump);
  const pieces = withDiscoveredEndpoints(dump).flatMap((resource): Piece[] => {
    const { type, body, isStatic, isImplied } = resource;
    const swaps = standIns(resource, dump, own);
    const rewrite = (text: string): string =>
      swaps.reduce(
        (each, [ip, standIn]) => (each.includes(ip) ? each.replace(mentionsOf(ip), () => standIn) : each),
        text,
      );
    const [name, compared] = [rewrite(resource.name), comparedForm(type, body, rewrite)];
    const key = `${type} ${name}`;
    if (isImplied && (unread[key] ?? unread.eds)) return [];
    const isKept = bodies === "read" && !isStatic && !isImplied && type !== "sds";
    const kept = bodies === "compared" ? compared : isKept ? body : undefined;
    return [{ key, compared, facts: envoyFacts(type, name, compared), body: kept, isStatic }];
  });
  const { versions = {} } = dump as Partial<Dump>;
  return holderOf(pieces, unread, Object.fromEntries(Object.entries(versions).filter(([, version]) => version)));
}
