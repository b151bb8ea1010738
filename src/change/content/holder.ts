import { createHash } from "node:crypto";
import { isNotChecked, toUnknown } from "../../diagnosis/obstacles.js";
import type { Obstacle } from "../../evidence/attempt.js";
import { groupBy, unique } from "../../support/collections.js";
import { canonical, hasHidden } from "./canonical.js";
import type { HolderContent, ResourceContent, Unread } from "./content.js";

export type Fact = [traffic: string, sentences: string[]];

/** One resource, on its way into a holder. */
export interface Piece extends Pick<ResourceContent, "body" | "isStatic" | "isDeclared"> {
  /** "TYPE NAME". */
  key: string;
  /** In canonical form. */
  compared: object;
  facts: Fact[];
}

export function unreadOf(obstacle: Obstacle): Unread {
  const { what, why } = toUnknown(obstacle);
  return { why: `${what}: ${why}`, failed: isNotChecked(obstacle) ? undefined : true };
}

export function holderOf(
  pieces: readonly Piece[],
  unread: Record<string, Unread> = {},
  versions: Record<string, string> = {},
): HolderContent {
  const facts = new Map<string, string>();
  const note = ([written, sentences]: Fact): string => {
    const [traffic, text] = canonical([written, sentences.join(" ")] as const);
    let key = traffic;
    for (let count = 2; (facts.get(key) ?? text) !== text; count++) key = `${traffic} (${count})`;
    facts.set(key, text);
    return key;
  };
  const byKey = groupBy(pieces, ({ key }) => key);
  const resources = [...byKey.keys()].sort().map((key): [string, ResourceContent] => {
    const namesakes = byKey.get(key) as [Piece, ...Piece[]];
    const [{ body, isStatic, isDeclared }] = namesakes;
    const json = unique(namesakes.map(({ compared }) => JSON.stringify(compared)))
      .sort()
      .join();
    const hash = createHash("sha256").update(json).digest("hex").slice(0, 16);
    const traffic = unique(namesakes.flatMap((piece) => piece.facts.map(note)));
    return [key, { hash, body, traffic, isStatic, isDeclared, hasHidden: hasHidden(json) || undefined }];
  });
  return {
    versions,
    resources: Object.fromEntries(resources),
    facts: Object.fromEntries(facts),
    unread: Object.keys(unread).length > 0 ? unread : undefined,
  };
}

/** What several witnesses of one holder agree on. No one of them may stand for the rest, so the remainder is unread. */
export function agreed([first, ...others]: [HolderContent, ...HolderContent[]], why: string): HolderContent {
  const keys = unique([first, ...others].flatMap(({ resources }) => Object.keys(resources)));
  const disputed = new Set(
    keys.filter((key) => others.some(({ resources }) => resources[key]?.hash !== first.resources[key]?.hash)),
  );
  if (disputed.size === 0) return first;
  const kept = Object.entries(first.resources).filter(([key]) => !disputed.has(key));
  const traffic = new Set(kept.flatMap(([, resource]) => resource.traffic ?? []));
  return {
    versions: first.versions,
    resources: Object.fromEntries(kept),
    facts: Object.fromEntries(Object.entries(first.facts).filter(([key]) => traffic.has(key))),
    unread: { ...first.unread, ...Object.fromEntries([...disputed].map((key) => [key, { why, failed: true }])) },
  };
}
