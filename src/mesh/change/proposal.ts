import type { RouteObject } from "../../evidence/gateway-api.js";
import type { KubeObject, Service } from "../../evidence/kube-objects.js";
import { type Resource, SERVICES } from "../../evidence/kube-queries.js";
import type { Change } from "../../evidence/manifest.js";
import { resourceOf } from "../../evidence/manifest-resources.js";
import { groupBy, onceFor, unique } from "../../support/collections.js";
import { fullName, type ObjectRef, refOf } from "../kube/refs.js";
import { servicesNamedBy } from "../linkerd/consumed.js";

/** The objects of a change that rules can read. */
export interface Proposal {
  objects: KubeObject[];
  /** With the stand-ins. */
  byResource: ReadonlyMap<Resource<unknown>, KubeObject[]>;
  namespaces: ReadonlySet<string>;
  has(ref: ObjectRef): boolean;
  isStandIn(ref: ObjectRef): boolean;
}

/** Kinds of two groups can share a name, as the two AuthorizationPolicies do. */
export const identityOf = (ref: ObjectRef): string => `${ref.group ?? ""} ${fullName(ref)}`;

/** The meshes' own kinds and the Gateway API's, as against Services and workloads. */
export const isMeshConfig = ({ group = "" }: Pick<ObjectRef, "group">): boolean =>
  /(linkerd|istio)\.io$|^gateway\.networking\./.test(group);

function portsAskedOf(object: KubeObject, service: string): number[] {
  const { parentRefs = [], rules = [] } = object.kind.endsWith("Route") ? (object as RouteObject).spec : {};
  const references = [...parentRefs, ...rules.flatMap(({ backendRefs = [] }) => backendRefs)];
  return references.flatMap(({ name, port }) => (name === service && port ? [port] : []));
}

/** A profile or a route is judged on its way to a Service. Where only the cluster has that, one is made up. */
function standIns(objects: readonly KubeObject[]): Service[] {
  const given = new Set(objects.map((object) => fullName(refOf(object))));
  const wanted = objects.flatMap((object) =>
    servicesNamedBy(object).map((service) => ({ object, ref: { kind: "Service", ...service } })),
  );
  return [...groupBy(wanted, ({ ref }) => fullName(ref))].flatMap(([key, uses]) => {
    if (given.has(key)) return [];
    const { namespace, name } = uses[0].ref;
    const ports = unique(uses.flatMap(({ object }) => portsAskedOf(object, name)));
    return {
      apiVersion: "v1",
      kind: "Service",
      metadata: { namespace, name, creationTimestamp: "", labels: {}, annotations: {} },
      spec: { ports: (ports.length > 0 ? ports : [80]).map((port) => ({ port, name: `${port}` })) },
    };
  });
}

export const proposalOf = onceFor(({ manifests, offline, complete }: Change): Proposal => {
  const read = manifests.flatMap((manifest) => {
    const resource = resourceOf(manifest);
    return manifest.object && resource ? [{ resource, object: manifest.object }] : [];
  });
  const objects = read.map(({ object }) => object);
  const madeUp = offline && !complete ? standIns(objects) : [];
  const byResource = new Map<Resource<unknown>, KubeObject[]>([[SERVICES, [...madeUp]]]);
  for (const { resource, object } of read) {
    const ofKind = byResource.get(resource) ?? [];
    byResource.set(resource, ofKind);
    ofKind.push(object);
  }
  const among = (some: readonly KubeObject[]): Proposal["has"] => {
    const identities = new Set(some.map((object) => identityOf(refOf(object))));
    return (ref) => identities.has(identityOf(ref));
  };
  return {
    objects,
    byResource,
    namespaces: new Set(
      objects.map(({ kind, metadata }) => (kind === "Namespace" ? metadata.name : metadata.namespace)),
    ),
    has: among(objects),
    isStandIn: among(madeUp),
  };
});
