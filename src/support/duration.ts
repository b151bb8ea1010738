const UNIT_MS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, μs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5 };
const TERM = /(\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h)/g;

export const HOUR_MS = 36e5;
export const DAY_MS = 24 * HOUR_MS;

/** Milliseconds in a Go duration such as "1m30s", which is what kubectl flags and ServiceProfiles take. */
export function parseGoDuration(text: string): number | undefined {
  const magnitude = text.replace(/^[+-]/, "");
  if (magnitude === "0") return 0;
  if (magnitude === "" || magnitude.replace(TERM, "") !== "") return undefined;
  let total = 0;
  for (const [, amount, unit = ""] of magnitude.matchAll(TERM)) total += Number(amount) * (UNIT_MS[unit] ?? 0);
  return text.startsWith("-") ? -total : total;
}

export function formatDuration(ms: number): string {
  const size = Math.abs(ms);
  if (size < 1000) return `${Number(ms.toFixed(3))}ms`;
  if (size < 180_000) return `${Number((ms / 1000).toFixed(3))}s`;
  if (size < 3 * HOUR_MS) return `${Number((ms / 60_000).toFixed(1))}m`;
  return size < 3 * DAY_MS ? `${Number((ms / HOUR_MS).toFixed(1))}h` : `${Math.round(ms / DAY_MS)}d`;
}

/** "in 3h" or "12s ago". */
export function formatRelative(ms: number): string {
  const span = formatDuration(Math.max(1000, Math.round(Math.abs(ms) / 1000) * 1000));
  return ms < 0 ? `${span} ago` : `in ${span}`;
}
