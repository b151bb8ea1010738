import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { diffOf } from "../../src/change/diff/diff.js";
import { recordingSide } from "../../src/change/diff/recording-side.js";
import type { Dump } from "../../src/evidence/envoy/dump.js";
import { parseRecording, type Recording } from "../../src/evidence/recording.js";

export type Recorded = Recording<unknown>;

export const pathOf = (name: string): string => fileURLToPath(new URL(`../recordings/${name}`, import.meta.url));

export const recorded = (name: string): Recorded => parseRecording(readFileSync(pathOf(`${name}.json`), "utf8"), name);

/** Rewrites every key and every answer, as text. */
export function edited(recording: Recorded, edit: (text: string) => string): Recorded {
  const entries = [...recording.entries].map(([key, entry]) => {
    return [edit(key), { ...entry, read: () => JSON.parse(edit(JSON.stringify(entry.read()))) }] as const;
  });
  return { ...recording, entries: new Map(entries) };
}

/** Each scenario ran in a namespace of its own. This does not reach into Linkerd's frames. */
export const inShop = (name: string): Recorded =>
  edited(recorded(name), (text) => text.replaceAll(name.replace("/", "-").replace(/\..*/, ""), "shop"));

export const between = (a: Recorded, b: Recorded) => diffOf(recordingSide("a", a), recordingSide("b", b));

export function dumpIn({ entries }: Recorded, pod = ""): Dump {
  const [, entry] = [...entries].find(([key]) => key.startsWith("envoy-config") && key.includes(pod)) ?? [];
  const answer = entry?.read();
  if (!answer?.ok) throw new Error(`no dump of ${pod}`);
  return answer.value as Dump;
}
