export const GAP_KINDS = ["denied", "timeout", "unreachable", "undecodable", "not-collected"] as const;

/** "Could not look". It is never an answer, and never becomes an empty one. */
export interface Gap {
  ok: false;
  gap: (typeof GAP_KINDS)[number];
  detail: string;
  help?: string;
  /** Set when the path to a pod worked and the process itself refused the connection or stayed mute. */
  peer?: "refused" | "mute";
}

export type Observation<T> = { ok: true; value: T } | Gap;

export function observed<T>(value: T): Observation<T> {
  return { ok: true, value };
}

export function gap(kind: Gap["gap"], detail: string, more: Pick<Gap, "help" | "peer"> = {}): Gap {
  return { ok: false, gap: kind, detail, ...more };
}
