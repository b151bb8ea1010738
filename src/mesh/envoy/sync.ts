import { MissingEvidence, together } from "../../evidence/attempt.js";
import { envoyStats } from "../../evidence/envoy/admin.js";
import type { Dump } from "../../evidence/envoy/dump.js";
import { adminOf, heldBy, type PlainEnvoy, servedTo } from "../../evidence/envoy/proxy.js";
import type { Resource, XdsType } from "../../evidence/envoy/resources.js";
import type { Served } from "../../evidence/envoy/subscription.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Query } from "../../evidence/query.js";
import { sum } from "../../support/collections.js";
import { type Drift, driftOf } from "./drift.js";
import { type Subscription, subscriptionsOf } from "./subscriptions.js";

// Whether one Envoy is in step with its server. What looks wrong is asked for again, so that an update in flight passes.

const CHECK_ADMIN = "Check that this is the address of Envoy's admin, and not of a listener: its /ready names a state.";

/** As `need`, with advice that fits an address, where the usual advice is about pods. */
export function read<T>(query: Query<T>, evidence: Evidence, help = CHECK_ADMIN): T {
  const observation = evidence.observe(query);
  if (observation.ok) return observation.value;
  throw new MissingEvidence(query.what, { ...observation, help: observation.help ?? help });
}

export const dumpOf = (proxy: PlainEnvoy, evidence: Evidence): Dump => read(heldBy(proxy), evidence);

/** A file has no counters, so there they are all zero. */
export const subscribed = derived((proxy: PlainEnvoy, evidence): Subscription[] => {
  const admin = adminOf(proxy);
  const [dump, stats] = together(
    () => dumpOf(proxy, evidence),
    () => admin && read(envoyStats(admin), evidence),
  );
  return subscriptionsOf(dump, stats);
});

/** Undefined where no server is asked. */
export const servedOf = derived((proxy: PlainEnvoy, evidence): Served | undefined => {
  const query = servedTo(proxy, dumpOf(proxy, evidence));
  return query && read(query, evidence, "Check the address of --xds, and the flags for its protocol and TLS.");
});

const COMPARED: XdsType[] = ["lds", "rds", "cds", "eds", "ecds"];
const keyOf = ({ type, name }: Pick<Resource, "type" | "name">): string => `${type} ${name}`;

/** Those of the first sample's items that the second still has. */
function lasting<T extends Pick<Resource, "type" | "name">>(look: (sample: Evidence) => T[], evidence: Evidence): T[] {
  const first = new Set(look(evidence).map(keyOf));
  return first.size === 0 ? [] : look(evidence.later()).filter((each) => first.has(keyOf(each)));
}

export const lastingDrift = derived((proxy: PlainEnvoy, evidence): Drift[] =>
  lasting((sample) => {
    const served = servedOf(proxy, sample);
    return served ? driftOf(served, dumpOf(proxy, sample), COMPARED) : [];
  }, evidence),
);

export function lastingWarming(proxy: PlainEnvoy, evidence: Evidence): Resource[] {
  return proxy.isFile ? dumpOf(proxy, evidence).warming : lasting((sample) => dumpOf(proxy, sample).warming, evidence);
}

/** Undefined for an Envoy that has no server, and for a file. */
export function isConnected(proxy: PlainEnvoy, evidence: Evidence): boolean | undefined {
  const admin = adminOf(proxy);
  if (!admin) return undefined;
  const state = (sample: Evidence): unknown => read(envoyStats(admin), sample).get("control_plane.connected_state");
  if (state(evidence) !== undefined) return state(evidence) === 1 || state(evidence.later()) === 1;
  // A server that is polled has no stream, and shows only in the counters.
  const total = (sample: Evidence, count: "accepted" | "failed"): number =>
    sum(subscribed(proxy, sample).map((each) => each[count]));
  const grows = (count: "accepted" | "failed"): boolean => total(evidence.later(), count) > total(evidence, count);
  if (total(evidence, "failed") === 0) return undefined;
  return grows("accepted") || (grows("failed") || total(evidence, "accepted") === 0 ? false : undefined);
}
