import type { FieldPath } from "../../evidence/envoy/messages.js";
import { type Reference, referencesIn, referencesOf } from "../../evidence/envoy/references.js";
import type { Resource, XdsType } from "../../evidence/envoy/resources.js";
import { suggestion } from "../../support/nearest.js";
import { isInBootstrap, type Scan } from "./config-rule.js";

/** Those of the resource that is being walked, or of the bootstrap. */
export function referencesHere({ resource, set }: Scan): Reference[] {
  return resource ? referencesOf(resource) : referencesIn("envoy.config.bootstrap.v3.Bootstrap", set.bootstrap ?? {});
}

export function valueAt({ resource, set }: Scan, path: FieldPath): Record<string, unknown> | undefined {
  const step = (value: unknown, key: string | number): unknown => (value as Record<string, unknown> | undefined)?.[key];
  return path.reduce(step, resource?.body ?? set.bootstrap) as Record<string, unknown> | undefined;
}

/** Whether the cluster is an xDS server's, which only a bootstrap can define. */
export const isToServer = ({ path }: Reference): boolean =>
  path.includes("api_config_source") || path.includes("ads_config") || path.includes("cluster_names");

/** Whether Envoy looks for the cluster as it loads the referrer, and not first when traffic comes. */
export function isCheckedOnLoad(scan: Scan, { path, use }: Reference): boolean {
  if (scan.isDumped) return false;
  if (use === "side-call") return path.at(-1) === "collector_cluster" && scan.set.bootstrap !== undefined;
  const inline = path.lastIndexOf("route_config");
  const isInRoutes = path.includes("virtual_hosts") || path.includes("request_mirror_policies");
  if (inline < 0) return scan.resource?.type === "rds" && isInRoutes && valueAt(scan, [])?.validate_clusters === true;
  const isThrift = String(valueAt(scan, path.slice(0, inline))?.["@type"]).endsWith(".ThriftProxy");
  const isChecked = isThrift || (isInRoutes && !path.includes("typed_per_filter_config"));
  return isChecked && valueAt(scan, path.slice(0, inline + 1))?.validate_clusters !== false;
}

/** Whether the cluster is surely absent at the time when Envoy looks for it. */
export function isClusterAbsent(scan: Scan, reference: Reference): boolean {
  const cluster = scan.config.find("cds", reference.name);
  // A bootstrap is loaded before any cluster has come from CDS.
  if (!cluster?.isStatic && isInBootstrap(scan) && isCheckedOnLoad(scan, reference)) return true;
  return !cluster && scan.config.isComplete("cds");
}

/** Suggests a near name. Each search reads every name, so a flood of missing ones gets only the first few. */
export function nameSuggester(scan: Scan): (type: XdsType, name: string) => string {
  const found = new Map<string, string>();
  return (type, name) => {
    const isAlike = (other: Resource): boolean => other.name !== name && Math.abs(other.name.length - name.length) <= 4;
    if (!found.has(type + name) && found.size < 10 && name.length < 200) {
      const names = scan.config.all(type).filter(isAlike).slice(0, 500);
      found.set(
        type + name,
        suggestion(
          name,
          names.map((each) => each.name),
        ),
      );
    }
    return found.get(type + name) ?? "";
  };
}

/** Envoy reads a secret of the bootstrap only when something uses it. */
export function isUnusedSecret({ resource, set }: Scan): boolean {
  const uses = (other: Resource): boolean =>
    referencesOf(other).some(({ type, name, source }) => type === "sds" && name === resource?.name && !source);
  return resource?.type === "sds" && resource.isStatic === true && !set.resources.some(uses);
}
