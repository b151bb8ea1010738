import { type FieldPath, formatPath } from "../../evidence/envoy/messages.js";
import { type Resource, type ResourceSet, XDS, type XdsType } from "../../evidence/envoy/resources.js";
import { groupBy } from "../../support/collections.js";
import type { ObjectRef } from "../kube/refs.js";

/** A set of resources, by type and name. */
export class Config {
  readonly #byType: Map<string, Resource[]>;
  readonly #byName = new Map<XdsType, Map<string, Resource>>();

  constructor(readonly set: ResourceSet) {
    this.#byType = groupBy(set.resources, ({ type }) => type);
  }

  all<T extends XdsType>(type: T): Resource<T>[] {
    return (this.#byType.get(type) ?? []) as Resource<T>[];
  }

  find<T extends XdsType>(type: T, name: string): Resource<T> | undefined {
    // Reversed, so that the first of two with one name is the one that stays.
    const byName =
      this.#byName.get(type) ??
      new Map<string, Resource>(
        this.all<XdsType>(type)
          .toReversed()
          .map((each) => [each.name, each]),
      );
    this.#byName.set(type, byName);
    return byName.get(name) as Resource<T> | undefined;
  }

  /** Whether a resource of this type that cannot be found does not exist. */
  isComplete(type: XdsType): boolean {
    return this.set.complete.includes(type);
  }
}

const configs = new WeakMap<ResourceSet, Config>();

export function configOf(set: ResourceSet): Config {
  const config = configs.get(set) ?? new Config(set);
  configs.set(set, config);
  return config;
}

/** A resource as a report names it. */
export function resourceRef({ type, name }: { type: XdsType; name: string }, path: FieldPath = []): ObjectRef {
  return { kind: XDS[type].kind, group: ENVOY_GROUP, name, field: formatPath(path) || undefined };
}

/** Marks a culprit that is Envoy config, and so nothing for kubectl. */
export const ENVOY_GROUP = "envoy";
