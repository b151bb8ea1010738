import type { RouteObject } from "../../evidence/gateway-api.js";
import type { KubeObject } from "../../evidence/kube-objects.js";
import { unique } from "../../support/collections.js";
import type { ServiceName } from "../kube/services.js";

/** The Services whose calls a profile or a route is written for, whether or not they exist. */
export function servicesNamedBy(object: KubeObject): ServiceName[] {
  const { name: written, namespace: own } = object.metadata;
  if (object.kind === "ServiceProfile") {
    const [, name, namespace] = /^([^.]+)\.([^.]+)\.svc\../.exec(written) ?? [];
    return name && namespace ? [{ namespace, name }] : [];
  }
  if (!object.kind.endsWith("Route")) return [];
  return ((object as RouteObject).spec.parentRefs ?? []).flatMap(({ kind, name, namespace = own }) =>
    kind === "Service" ? [{ namespace, name }] : [],
  );
}

/** Such config applies to callers in its own namespace alone, so only a call from there meets it. As a Part lists them. */
export function consumedBy(objects: readonly KubeObject[]): string[] {
  return unique(
    objects.flatMap((object) =>
      servicesNamedBy(object).flatMap(({ namespace, name }) =>
        namespace === object.metadata.namespace ? [] : [`${name}.${namespace}`],
      ),
    ),
  );
}
