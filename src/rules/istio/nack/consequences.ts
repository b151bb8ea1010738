import { XDS, type XdsType } from "../../../evidence/envoy/resources.js";
import { keepsUnready } from "../../../mesh/istio/nack/harm.js";
import type { Scene } from "../../../mesh/istio/nack/scene.js";
import { heldDump, heldOf } from "../../../mesh/istio/nack/signs.js";
import { awaitedBy } from "../../../mesh/istio/nack/unheld.js";
import { listOf } from "../../../support/text.js";

// What a rejection means for the proxy now, and for one that starts afresh.

/** Envoy refuses these only as a change to a listener that it already has. */
const ONLY_AS_UPDATE = /error updating listener|doesn't support update|has a different address/;

const AFTER_RESTART: Record<XdsType, string> = {
  lds: "a new pod would never become ready",
  cds: "a new pod would never become ready",
  rds: "a new pod would turn ready without the table, and answer 404 to every call on it",
  eds: "a new pod would have no endpoints for it",
  sds: "a new pod would have no such secret, and would fail every handshake that needs it",
  ecds: "a new pod would have no config for the filter, and would fail every call through it",
};

export const isRestartSafe = ({ rejection: { text = "" } }: Scene): boolean => ONLY_AS_UPDATE.test(text);

export function restartAdvice(scenes: readonly [Scene, ...Scene[]]): string {
  const [first] = scenes;
  if (isRestartSafe(first)) return "A restart is safe, and would clear it: Envoy refuses this only as a change.";
  return scenes.every(keepsUnready)
    ? "A restart will not help: the pods become ready once this is mended."
    : `A restart is not safe: ${AFTER_RESTART[first.rejection.type]}.`;
}

/** "route table 80", "2 clusters (a and b)", or the whole response. */
export function whatIsRefused({ rejection: { type } }: Scene, names: readonly string[], isWhole: boolean): string {
  const { noun } = XDS[type];
  const some = names.length > 1 ? `${names.length} ${noun}s (${listOf(names, 2)})` : `${noun} ${names[0]}`;
  if (isWhole) return `every ${type.toUpperCase()} update that has ${names.length > 0 ? some : "it"}`;
  return names.length > 0 ? some : `a ${noun}`;
}

/** The end of a sentence whose subject is the proxy. */
export function livingOn(scene: Scene, names: readonly string[]): string {
  const { type } = scene.rejection;
  const dump = heldDump(scene.signs);
  const held = heldOf(type, dump).filter(({ name }) => names.length === 0 || names.includes(name));
  if (keepsUnready(scene)) return "has no earlier one to fall back on, so the pod is not ready";
  if (held.length > 0 && (names.length > 0 || awaitedBy(type, dump).length === 0))
    return "keeps running on the last version that it accepted";
  return type === "rds" ? "has no earlier version, so it answers 404 to every call on it" : "runs without it";
}
