import { NotChecked, optional } from "../../evidence/attempt.js";
import type { Dump } from "../../evidence/envoy/dump.js";
import type { PlainEnvoy } from "../../evidence/envoy/proxy.js";
import { XDS, type XdsType } from "../../evidence/envoy/resources.js";
import type { Evidence } from "../../evidence/evidence.js";
import { unique } from "../../support/collections.js";
import { formatRelative } from "../../support/duration.js";
import { Unmodelled } from "../../support/errors.js";
import { plural } from "../../support/text.js";
import type { Subscription } from "./subscriptions.js";
import { dumpOf, lastingDrift, servedOf, subscribed } from "./sync.js";

// Envoy keeps the text of a rejection only for a listener. Of the rest it has a count, with no time and no order, so a
// rejection is called present, or mended, only where something else shows it.

/** A rejection that still stands. */
export interface Refusal {
  type: XdsType;
  /** The resources that it may concern. Empty where Envoy does not say. */
  names: string[];
  /** Envoy's own words. */
  text?: string;
  /** How it is known. */
  seen: string;
}

/** An update that is accepted this soon after Envoy starts is the first that it was sent. */
const START_MS = 1000;

export const WHERE_TEXT_IS = `Envoy's log has the reason: search it for "rejected".`;

function whyItStands(before: Subscription, now: Subscription, { times = {} }: Dump): string | undefined {
  const { type, name, accepted, acceptedAt = Infinity } = now;
  if (accepted === 0) return "it has never accepted an update";
  if (now.rejected > before.rejected && accepted === before.accepted) return "the count is still rising";
  if (name === "" && (times[type] ?? 0) > acceptedAt)
    return "it applied part of an update after the last one that it accepted whole";
  if (accepted === 1 && acceptedAt - (times.start ?? -Infinity) < START_MS)
    return "it has accepted only the update that it started with";
  return undefined;
}

function countOf({ stat, rejected }: Subscription): string {
  return `it has counted ${plural(rejected, "rejected update")} under ${stat}`;
}

function undecided(suspect: Subscription, proxy: PlainEnvoy, evidence: Evidence): Unmodelled {
  const { type, version, acceptedAt = 0 } = suspect;
  const last = `${version ? `version ${version}, ` : ""}${formatRelative(Math.min(-1, acceptedAt - evidence.now))}`;
  return new Unmodelled(
    `rejections ${type} ${proxy.name}`,
    `${proxy.name}: ${countOf(suspect)}, and does not say whether that was before or after the last that it accepted (${last})`,
    `Add --xds HOST:PORT, which settles it by comparing with what is served. ${WHERE_TEXT_IS}`,
  );
}

function counted(type: XdsType, proxy: PlainEnvoy, evidence: Evidence): Refusal[] {
  const ofType = (sample: Evidence): Subscription[] => subscribed(proxy, sample).filter((each) => each.type === type);
  if (!ofType(evidence).some(({ rejected }) => rejected > 0)) return [];
  const before = new Map(ofType(evidence).map((each) => [each.name, each]));
  const earlier = (now: Subscription): Subscription => before.get(now.name) ?? now;
  const suspects = ofType(evidence.later()).filter((now) => {
    const { accepted, rejected } = earlier(now);
    return now.rejected > 0 && !(now.accepted > accepted && now.rejected === rejected);
  });
  const [suspect] = suspects;
  if (!suspect) return [];
  const served = optional(() => servedOf(proxy, evidence));
  const drifted = optional(() => lastingDrift(proxy, evidence))?.filter((each) => each.type === type);
  const driftedNames = (drifted ?? []).flatMap((each) => (each.served ? [each.name] : []));
  if (driftedNames.length > 0)
    return [{ type, names: driftedNames, seen: `${countOf(suspect)}, and it does not hold what is served` }];
  const standing = suspects.flatMap((now) => {
    const why = whyItStands(earlier(now), now, dumpOf(proxy, evidence));
    return why ? [{ ...now, why }] : [];
  });
  // One rejection counts against every subscription of its type, so those that have nothing are the likelier cause.
  const empty = standing.filter(({ accepted }) => accepted === 0);
  const likely = empty.length > 0 ? empty : standing;
  const names = unique(likely.flatMap(({ name }) => name || []));
  if (likely[0]) return [{ type, names, seen: `${countOf(likely[0])}, and ${likely[0].why}` }];
  const isServed = ({ name }: Subscription): boolean =>
    name === ""
      ? type in (served?.versions ?? {})
      : !!served?.resources.some((r) => r.type === type && r.name === name);
  if (drifted?.length === 0 && suspects.every(isServed)) return [];
  throw undecided(suspect, proxy, evidence);
}

/** The rejections of one type that still stand. Throws where that cannot be told. */
export function refusalsOf(type: XdsType, proxy: PlainEnvoy, evidence: Evidence): Refusal[] {
  const quoted = dumpOf(proxy, evidence).rejections.flatMap(({ name, details, at, ...rejection }): Refusal[] => {
    const seen = `its config_dump has an error_state${at ? ` from ${at}` : ""}`;
    return rejection.type === type ? [{ type, names: name ? [name] : [], text: details, seen }] : [];
  });
  if (quoted.length > 0) return quoted;
  const own = subscribed(proxy, evidence).filter((each) => each.type === type);
  if (own.length === 0) return [];
  if (proxy.isFile)
    throw new NotChecked("rejections", "a file shows few of them, and only the stats of --admin show the rest");
  if (own.some(({ stat }) => stat !== undefined)) return counted(type, proxy, evidence);
  // Envoy asks for listeners only once its clusters are warm.
  if (!dumpOf(proxy, evidence).bootstrap?.stats_config?.stats_matcher) return [];
  throw new Unmodelled(
    `stats ${type} ${proxy.name}`,
    `this Envoy's stats_matcher hides the counters that show a rejected ${XDS[type].noun}`,
    `Let the update_ counters through. ${WHERE_TEXT_IS}`,
  );
}
