import { isNotChecked, toUnknown } from "../../diagnosis/obstacles.js";
import type { Unknown, Verdict } from "../../diagnosis/report.js";
import type { Obstacle } from "../../evidence/attempt.js";
import type { XdsType } from "../../evidence/envoy/resources.js";
import { groupBy, unique, uniqueBy } from "../../support/collections.js";

// What `xds status` prints. Its JSON fields are a promise.

export interface TypeStatus {
  /** "waiting" is asked for and not yet sent; "stale" is served and not held; "held" is in a dump, with no counters. */
  state: "accepted" | "rejected" | "warming" | "waiting" | "stale" | "held" | "unknown";
  /** Of the last update that was accepted whole. */
  version?: string;
  /** How many resources are in effect. */
  resources?: number;
  /** Updates since the proxy started. */
  accepted?: number;
  rejected?: number;
  warming?: string[];
}

export interface ProxyStatus {
  proxy: string;
  node?: string;
  /** Absent where it has no server, or that is not known. */
  connected?: boolean;
  /** On Istio: the istiod pod that it is connected to, its revision, and the proxy's release. */
  replica?: string;
  revision?: string;
  version?: string;
  /** Only the types that it subscribes to. */
  types: Partial<Record<XdsType, TypeStatus>>;
}

/** One cause, and every proxy that rejects config for it. */
export interface RejectionGroup {
  type: XdsType;
  /** The proxy's own words, where they can be had. */
  text?: string;
  /** What else is known of it, and where to look. */
  details: string[];
  resources: string[];
  proxies: string[];
}

export interface StatusView {
  verdict: Verdict;
  proxies: ProxyStatus[];
  rejections: RejectionGroup[];
  unknowns: Unknown[];
  notes: string[];
}

/** What was found of one proxy, or of several. */
export type StatusPart = Partial<Omit<StatusView, "verdict">>;

/** A view that cannot be had by design is a note, and any other obstacle an unknown. */
export function obstaclePart(obstacle: Obstacle): StatusPart {
  const unknown = toUnknown(obstacle);
  return isNotChecked(obstacle)
    ? { notes: [`Not checked: ${unknown.what}: ${unknown.why}.`] }
    : { unknowns: [unknown] };
}

/** Rejections without a text are not known to share a cause, so they stay apart. */
function byCause(rejections: readonly RejectionGroup[]): RejectionGroup[] {
  const groups = groupBy(rejections, ({ type, text, proxies }) => JSON.stringify([type, text ?? proxies]));
  return [...groups.values()].map((group) => {
    const all = (key: "details" | "resources" | "proxies"): string[] => unique(group.flatMap((each) => each[key]));
    return { ...group[0], details: all("details"), resources: all("resources"), proxies: all("proxies") };
  });
}

export function statusView(parts: readonly StatusPart[]): StatusView {
  const proxies = parts.flatMap((part) => part.proxies ?? []);
  const rejections = byCause(parts.flatMap((part) => part.rejections ?? []));
  const unknowns = uniqueBy(
    parts.flatMap((part) => part.unknowns ?? []),
    ({ what }) => what,
  );
  const isUnhealthy = rejections.length > 0 || proxies.some(({ connected }) => connected === false);
  return {
    verdict: isUnhealthy ? "unhealthy" : unknowns.length > 0 || proxies.length === 0 ? "unknown" : "healthy",
    proxies,
    rejections,
    unknowns,
    notes: unique(parts.flatMap((part) => part.notes ?? [])),
  };
}
