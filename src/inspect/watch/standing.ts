import type { InboundPolicy } from "../../mesh/linkerd/inbound.js";
import type { OutboundPolicy } from "../../mesh/linkerd/outbound.js";
import { overridesPolicy } from "../../mesh/linkerd/profile.js";
import { groupBy } from "../../support/collections.js";
import { listOf } from "../../support/text.js";
import { inboundView, remarkOnAccess } from "../access.js";
import { dissent } from "../answers.js";
import { remarkOnDiscards } from "../discards.js";
import { remarkOnEnding } from "../endings.js";
import { UNBACKED_SILENCE } from "../endpoints.js";
import { isOpaque, policyBackends, remarkOnOutbound } from "../outbound.js";
import { profileBackends, SILENT_PROFILE } from "../profile.js";
import type { Remarks } from "../remarks.js";
import type { ServedProfile } from "../topics.js";
import type { Track } from "./track.js";
import { keyOf, type Watched } from "./watched.js";

// What the open streams of a watch amount to at one moment.

const nameOf = ({ topic, replica }: Track): string => `${topic.api} ${topic.subject} on ${replica}`;

/** The profile that a proxy follows in place of this outbound policy. */
function overrider({ topic, value }: Track, all: readonly Track[]): ServedProfile | undefined {
  return all
    .filter((other) => other.watched.api === "GetProfile" && other.topic.subject === topic.subject)
    .map((other) => other.value as ServedProfile | undefined)
    .find((profile) => profile && overridesPolicy(profile, isOpaque(value as OutboundPolicy)));
}

/** The Gets that a proxy would open for what these streams last said. */
export function backendsOf(tracks: readonly Track[]): Watched[] {
  return tracks.flatMap((track) => {
    const { watched, value } = track;
    if (value === undefined || watched.api === "Get" || watched.api === "InboundPolicy") return [];
    const gets = (names: string[]): Watched[] =>
      names.map((authority) => ({ api: "Get", authority, asker: watched.asker }));
    if (watched.api === "GetProfile")
      return watched.aside ? [] : gets(profileBackends(value as ServedProfile, watched.port));
    const profile = overrider(track, tracks);
    return gets(
      profile ? profileBackends(profile, watched.port) : policyBackends(value as OutboundPolicy, watched.request),
    );
  });
}

function remarkOnValue(track: Track, all: readonly Track[], remarks: Remarks): void {
  const { watched, value, topic } = track;
  if (watched.api === "Get") {
    if (track.endpoints.size === 0) remarks.problem("no-endpoints", `${topic.subject} has no endpoints.`);
  } else if (watched.api === "GetProfile") {
    if (!watched.aside) remarkOnDiscards(value as ServedProfile, remarks);
  } else if (watched.api === "InboundPolicy") {
    remarkOnAccess(inboundView(value as InboundPolicy, watched.visit), watched.visit, remarks);
  } else if (overrider(track, all)) {
    remarks.notes.push(`A ServiceProfile overrides the outbound policy of ${topic.subject}.`);
  } else remarkOnOutbound(value as OutboundPolicy, watched.request, remarks);
}

export function remarkOnTrack(track: Track, all: readonly Track[], remarks: Remarks): void {
  const { last, watched } = track;
  const unknown = (why: string, help = "Check that replica."): void => {
    remarks.unknowns.push({ what: "stream", why: `${nameOf(track)} ${why}`, help });
  };
  if (track.isCurrent) remarkOnValue(track, all, remarks);
  else if (last?.type === "end") remarkOnEnding(nameOf(track), last, remarks);
  else if (last?.type === "cut") unknown(`is not open: ${last.why}`);
  else if (last && watched.api === "Get") unknown(UNBACKED_SILENCE.why, UNBACKED_SILENCE.help);
  else if (last && watched.api === "GetProfile") unknown(SILENT_PROFILE.why, SILENT_PROFILE.help);
  else unknown("has not answered yet");
}

/** By stream, how it differs from the same stream on the other replicas. */
export function differencesAmong(tracks: readonly Track[]): Map<Track, string[]> {
  const current = tracks.filter(({ isCurrent }) => isCurrent);
  const groups = [...groupBy(current, ({ watched }) => keyOf(watched)).values()].filter(({ length }) => length > 1);
  const pairs = groups.flatMap((group) => {
    const found = dissent(group.map(({ facts }) => facts));
    return group.map((track, index): [Track, string[]] => [track, found[index] ?? []]);
  });
  return new Map(pairs.filter(([, differences]) => differences.length > 0));
}

export function remarkOnDifferences(track: Track, differences: readonly string[], remarks: Remarks): void {
  if (differences.length > 0)
    remarks.problem("differs", `${nameOf(track)} differs from another replica: it ${listOf(differences, 3)}.`);
}
