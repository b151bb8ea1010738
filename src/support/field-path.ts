export type Steps = readonly (string | number)[];

/** A field as a culprit names it: spec.routes[0].timeout, or metadata.labels["a.b"]. */
export function fieldAt(parent: string, step: string | number): string {
  if (typeof step === "number") return `${parent}[${step}]`;
  if (!/^[A-Za-z_]\w*$/.test(step)) return `${parent}[${JSON.stringify(step)}]`;
  return parent === "" ? step : `${parent}.${step}`;
}

export function stepsOf(field: string): Steps {
  return [...field.matchAll(/\[(\d+)\]|\["((?:[^"\\]|\\.)*)"\]|\[([^\]]*)\]|([^.[\]]+)/g)].map(
    ([, index, quoted, bracketed, name = ""]) =>
      index === undefined ? (quoted?.replace(/\\(["\\])/g, "$1") ?? bracketed ?? name) : Number(index),
  );
}
