import { mapTogether } from "../../evidence/attempt.js";
import type { Evidence, Lens } from "../../evidence/evidence.js";
import type { Service } from "../../evidence/kube-objects.js";
import { list, SERVICES } from "../../evidence/kube-queries.js";
import { observed } from "../../evidence/observation.js";
import type { Watch } from "../../evidence/watch.js";
import { named } from "../../mesh/kube/refs.js";
import { unique } from "../../support/collections.js";
import { healthOf, healthyShare, ratioOf } from "../backends.js";
import type { Version } from "../version.js";
import { manifestOf } from "./restore.js";

/** How a version's backends would stand if it were restored now. */
export interface Prospect {
  /** Of healthy endpoints, in whole percent. */
  percent?: number;
  /** Routed backends that have no healthy endpoint. */
  dead: string[];
  /** Backends that cannot be seen now, and count as they were recorded. */
  unseen: string[];
}

/** A rollback restores Services too, so a selector that was broken since must not count against the version. */
function withServicesOf({ objects }: Version): Lens {
  const restored = objects.flatMap((each) => {
    if (each.resource !== SERVICES.plural || each.isUnread) return [];
    const manifest = manifestOf(each);
    return [{ ...manifest, metadata: { ...manifest.metadata, creationTimestamp: "" } } as Service];
  });
  return (query, evidence) => {
    const namespace = query.objects?.namespace;
    if (!namespace || query.key !== list(SERVICES, namespace).key) return undefined;
    const own = restored.filter(({ metadata }) => metadata.namespace === namespace);
    if (own.length === 0) return undefined;
    const live = evidence.observe(query);
    if (!live.ok) return live;
    return observed([...own, ...(live.value as Service[]).filter(({ metadata }) => !named(own, metadata.name))]);
  };
}

export function prospectOf(version: Version, watch: Watch, evidence: Evidence): Prospect {
  const restored = evidence.through(withServicesOf(version));
  const backends = mapTogether(version.backends, (each) => ({ ...each, now: healthOf(each, watch, restored) }));
  const share = healthyShare(backends.map((each) => ({ ...each, health: each.now ?? each.health })));
  const namesOf = (some: typeof backends): string[] => unique(some.map(({ name }) => name));
  return {
    percent: share === undefined ? undefined : Math.round(share * 100),
    dead: namesOf(backends.filter(({ isRouted, now }) => isRouted && now && ratioOf(now) === 0)),
    unseen: namesOf(backends.filter(({ now }) => !now)),
  };
}
