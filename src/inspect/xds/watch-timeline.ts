import type { Finding, Report, Unknown } from "../../diagnosis/report.js";
import { referencesOf } from "../../evidence/envoy/references.js";
import type { Resource, XdsType } from "../../evidence/envoy/resources.js";
import type { Replacement } from "../../evidence/envoy/subscription.js";
import { type FieldChange, fieldChanges } from "./watch-diff.js";

export interface ResourceChange {
  type: XdsType;
  name: string;
  change: "added" | "changed" | "removed";
  fields?: FieldChange[];
}

export type WatchNews =
  | { event: "connected"; to: string }
  | { event: "lost"; why: string }
  | { event: "push"; type: XdsType; version: string; bytes: number; resources: number; changes: ResourceChange[] }
  | { event: "expired"; changes: ResourceChange[] }
  | {
      event: "cluster-lacking";
      cluster: string;
      referrer: { type: XdsType; name: string };
      cause: "early-route" | "early-removal";
    }
  | { event: "cluster-restored"; cluster: string; by: "cluster-came" | "route-left"; lackedMs: number }
  | { event: "finding" | "cleared"; finding: Finding }
  | { event: "unknown"; unknown: Unknown }
  | ({ event: "summary" } & Report);

export type WatchEvent = { time: string } & WatchNews;

export function changesIn(replacements: readonly Replacement[]): ResourceChange[] {
  return replacements.flatMap(({ type, name, before, after }): ResourceChange[] => {
    if (!before || !after) return [{ type, name, change: after ? "added" : "removed" }];
    const fields = fieldChanges(before.body, after.body);
    return fields.length > 0 ? [{ type, name, change: "changed", fields }] : [];
  });
}

/** Finds the spells in which traffic is routed to a cluster that the node does not have. Routes never wait for one. */
export class OrderWatch {
  /** By cluster. Undefined for one that was lacking from the start, which no order of pushes explains. */
  #since: Map<string, number | undefined> | undefined;

  get hasStarted(): boolean {
    return this.#since !== undefined;
  }

  /** `resources` must hold every cluster. `pushed` is the type whose change led to them. */
  review(resources: readonly Resource[], pushed: XdsType, now: number): WatchNews[] {
    const clusters = new Set(resources.flatMap(({ type, name }) => (type === "cds" ? [name] : [])));
    const lacking = new Map<string, Resource>();
    for (const resource of resources.filter(({ type }) => type !== "cds")) {
      for (const { use, name } of referencesOf(resource))
        if (use === "traffic" && !clusters.has(name)) lacking.set(name, resource);
    }
    const earlier = this.#since;
    const sinceOf = (name: string): number | undefined => (earlier && !earlier.has(name) ? now : earlier?.get(name));
    this.#since = new Map([...lacking.keys()].map((name) => [name, sinceOf(name)]));
    if (!earlier) return [];
    const cause = pushed === "cds" ? "early-removal" : "early-route";
    const opened = [...lacking].flatMap(([cluster, { type, name }]): WatchNews[] =>
      earlier.has(cluster) ? [] : [{ event: "cluster-lacking", cluster, referrer: { type, name }, cause }],
    );
    const closed = [...earlier].flatMap(([cluster, since]): WatchNews[] => {
      const by = clusters.has(cluster) ? "cluster-came" : "route-left";
      return since === undefined || lacking.has(cluster)
        ? []
        : [{ event: "cluster-restored", cluster, by, lackedMs: now - since }];
    });
    return [...opened, ...closed];
  }

  /** The spells that have not ended, and how long each has lasted. */
  open(now: number): [cluster: string, ms: number][] {
    return [...(this.#since ?? [])].flatMap(([cluster, since]) =>
      since === undefined ? [] : [[cluster, now - since]],
    );
  }
}

const findingKey = ({ rule, culprit, message }: Finding): string =>
  JSON.stringify([rule, culprit.kind, culprit.name, message]);

/** What a report says that the one before did not, and the other way round. */
export function newsBetween(before: Report | undefined, after: Report): WatchNews[] {
  const only = (one: Report | undefined, other: Report | undefined): Finding[] => {
    const known = new Set(other?.findings.map(findingKey));
    return one?.findings.filter((finding) => !known.has(findingKey(finding))) ?? [];
  };
  const unknowns = after.unknowns.filter(({ what }) => !before?.unknowns.some((each) => each.what === what));
  return [
    ...only(before, after).map((finding): WatchNews => ({ event: "cleared", finding })),
    ...only(after, before).map((finding): WatchNews => ({ event: "finding", finding })),
    ...unknowns.map((unknown): WatchNews => ({ event: "unknown", unknown })),
  ];
}
