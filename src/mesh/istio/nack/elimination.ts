import { formatPath } from "../../../evidence/envoy/messages.js";
import type { KubeObject } from "../../../evidence/kube-objects.js";
import { compareRanks } from "../../../support/collections.js";
import { fullName, refOf } from "../../kube/refs.js";
import { type Patch, patchRef, valueRef } from "../patches/patch.js";
import { changedAt, type Declared } from "./declared.js";
import { type Mention, mentionIn, QUOTED } from "./mentions.js";
import { changedOrigins, type Scene } from "./scene.js";
import { countsOf, DEBOUNCE_MS } from "./signs.js";
import type { Blame, Suspect } from "./suspects.js";

// Where no known fault leads to a writer, the objects in reach are weighed against the text and the clock.

interface Candidate extends Suspect {
  object: KubeObject;
  mention?: Mention;
  isPatch: boolean;
}

export function declaredCandidate(object: Declared, reason: string): Candidate {
  const mention = mentionIn(reason, object.spec);
  return { object, mention, isPatch: false, ref: refOf(object, formatPath(["spec", ...(mention?.path ?? [])])) };
}

export function patchCandidate(patch: Patch, reason: string): Candidate {
  const { filter } = patch.match.listener?.filterChain ?? {};
  const anchor = (patch.applyTo === "HTTP_FILTER" ? filter?.subFilter : filter)?.name;
  // Of a filter that comes after the last one, Envoy names only the last.
  const isAppended = patch.operation === "ADD" || (patch.operation === "INSERT_AFTER" && reason.includes(anchor ?? ""));
  const isMisplaced =
    isAppended && /^(HTTP|NETWORK)_FILTER$/.test(patch.applyTo) && reason.includes(": terminal filter named");
  const mention = isMisplaced ? { path: [], weight: QUOTED } : mentionIn(reason, patch.value);
  return {
    object: patch.filter,
    mention,
    isPatch: true,
    ref: mention ? valueRef(patch, mention.path) : patchRef(patch),
  };
}

/** When the rejection began, if the log reaches back to before that. */
function onsetOf({ signs, rejection: { type, since } }: Scene): number | undefined {
  return signs.log.ok && signs.log.value.from <= countsOf(type, signs).acceptedAt ? since : undefined;
}

/** Every object for a Service names its host, so a text that quotes the host says little of any one. */
const isByHostAlone = ({ mention, isPatch }: Candidate): boolean =>
  !isPatch && mention?.weight === QUOTED && mention.path.some((step) => /^(hosts?|name|gateways)$/.test(String(step)));

export function byElimination(candidates: readonly Candidate[], scene: Scene): Blame {
  const { since } = scene.rejection;
  const onset = onsetOf(scene);
  const origins = changedOrigins(scene).map(fullName);
  const existed = ({ object }: Candidate): boolean =>
    Date.parse(object.metadata.creationTimestamp) <= (since ?? Infinity);
  const setItOff = ({ object }: Candidate): boolean =>
    onset !== undefined && changedAt(object) <= onset && onset - changedAt(object) < DEBOUNCE_MS;
  const isSpokenOf = (each: Candidate): boolean =>
    each.mention !== undefined && (!isByHostAlone(each) || isChanged(each) || setItOff(each));
  const isChanged = (each: Candidate): boolean => each.isPatch || origins.includes(fullName(each.ref));
  // Without the root namespace, that a patch is the only one in sight proves nothing.
  const isImplicated = (each: Candidate): boolean =>
    scene.hidden.length > 0
      ? existed(each) && (isSpokenOf(each) || (each.isPatch && setItOff(each)))
      : isSpokenOf(each) || (existed(each) && (isChanged(each) || setItOff(each)));
  const rank = (each: Candidate): number[] =>
    [isSpokenOf(each), existed(each), isChanged(each), each.mention?.weight ?? 0, setItOff(each), each.isPatch].map(
      Number,
    );
  const ranked = candidates
    .filter(isImplicated)
    .toSorted((a, b) => compareRanks(rank(b), rank(a)) || changedAt(b.object) - changedAt(a.object));
  const [best] = ranked;
  if (!best) {
    const others = candidates.flatMap((each) => (each.isPatch && existed(each) ? [each.ref] : []));
    return {
      suspects: [],
      others: [...others, ...changedOrigins(scene)],
      how: "nothing that can be read is implicated",
    };
  }
  const suspects = ranked.filter((each) => compareRanks(rank(each), rank(best)) === 0);
  const traits = [
    ...(best.mention ? ["has what the text speaks of"] : []),
    ...(isChanged(best) ? ["is not in the config that the proxy accepted"] : []),
    ...(setItOff(best) ? ["was written just before the first rejection"] : []),
  ];
  return { suspects, others: [], how: `${suspects.length > 1 ? "each" : "it alone"} ${traits.join(", and ")}` };
}
