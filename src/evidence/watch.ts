import type { PlainEnvoy } from "./envoy/proxy.js";
import { absentOr, listOfEach, oneOf, shape, text } from "./question-shape.js";
import { isSweep, type Sweep } from "./sweep.js";

/** What `gate`, `guard` and `history` look at: some of a mesh, or Envoys outside one. Just one of the lists has items. */
export interface Watch {
  /** One for each namespace, or one for all of them. */
  sweeps: Sweep[];
  envoys: PlainEnvoy[];
}

/** Less the credentials for an xDS server. */
export function storedWatch({ sweeps, envoys }: Watch): Watch {
  return { sweeps, envoys: envoys.map(({ name, isFile, xds }) => ({ name, isFile, xds })) };
}

/** In words. Versions can stand in for each other only where this is the same. */
export function scopeOf({ sweeps, envoys }: Watch): string {
  const [first] = sweeps;
  const sorted = (names: string[]): string => `${names.length > 1 ? "s" : ""} ${names.sort().join(", ")}`;
  if (!first) return `Envoy${sorted(envoys.map(({ name }) => name))}`;
  const where = first.everywhere ? "every namespace" : `namespace${sorted(sweeps.map(({ namespace }) => namespace))}`;
  return `${where}${first.selector ? `, with labels ${first.selector.text}` : ""}`;
}

export const watchShape = shape({
  sweeps: listOfEach(isSweep),
  envoys: listOfEach(shape({ name: text, isFile: oneOf(false), xds: absentOr(text) })),
});

/** The history keeps each namespace's versions apart, since that is how they are asked for. */
export const eachScopeOf = (watch: Watch): Watch[] =>
  watch.sweeps.length > 1 ? watch.sweeps.map((sweep) => ({ sweeps: [sweep], envoys: [] })) : [watch];
