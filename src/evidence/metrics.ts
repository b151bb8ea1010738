import { groupBy, onceFor, sum } from "../support/collections.js";
import type { PodPort, Query } from "./query.js";

export interface Series {
  labels: Record<string, string>;
  value: number;
}

/** A string must equal the label, where an absent label is ""; a function decides for itself. */
export type LabelFilter = Record<string, string | ((value: string) => boolean)>;

const familyOf = (line: string): string => /^[^{\s]*/.exec(line)?.[0] ?? "";

function parseSeries(line: string): Series {
  const end = line.lastIndexOf("}");
  const labels: Record<string, string> = {};
  for (const [, name = "", value = ""] of line.slice(0, end + 1).matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)) {
    labels[name] = value.replace(/\\(.)/g, (_, escaped: string) => (escaped === "n" ? "\n" : escaped));
  }
  const [value] = line
    .slice(end < 0 ? familyOf(line).length : end + 1)
    .trim()
    .split(" ");
  return { labels, value: Number(value) };
}

function matching(series: readonly Series[], filter: LabelFilter = {}): Series[] {
  const conditions = Object.entries(filter);
  return series.filter(({ labels }) =>
    conditions.every(([name, wanted]) =>
      typeof wanted === "string" ? (labels[name] ?? "") === wanted : wanted(labels[name] ?? ""),
    ),
  );
}

/** A controller has a counter for every Service, and nearly all are zero. */
const counting = onceFor((series: readonly Series[]) => series.filter(({ value }) => value !== 0));

/** One scrape in Prometheus' text format. A family is parsed when it is first read. */
export class Metrics {
  readonly #lines: Map<string, string[]>;
  readonly #parsed = new Map<string, Series[]>();

  constructor(text: string) {
    this.#lines = groupBy(text.split("\n"), familyOf);
  }

  #family(family: string): Series[] {
    const all = this.#parsed.get(family) ?? (this.#lines.get(family) ?? []).map(parseSeries);
    this.#parsed.set(family, all);
    return all;
  }

  series(family: string, filter?: LabelFilter): Series[] {
    return matching(this.#family(family), filter);
  }

  /** Counters appear on first use, so an absent one is zero. */
  total(family: string, filter?: LabelFilter): number {
    return sum(matching(counting(this.#family(family)), filter).map(({ value }) => value));
  }

  gauge(family: string, filter?: LabelFilter): number | undefined {
    return this.series(family, filter)[0]?.value;
  }
}

/** `signature` is a family that the expected process always has: without it, an empty page would read as all zeroes. */
export function scrape(
  topic: string,
  peer: PodPort,
  signature: string,
  isKept: (family: string) => boolean,
): Query<Metrics> {
  const subject = `${peer.namespace}/${peer.pod}`;
  return {
    key: `metrics ${subject}:${peer.port}`,
    what: `${topic} ${subject}`,
    request: { probe: "http", peer, path: "/metrics" },
    keep(answer) {
      const lines = String(answer).split("\n");
      if (!lines.some((line) => line.startsWith(signature))) throw new Error(`its metrics lack ${signature}`);
      return lines.filter((line) => line !== "" && !line.startsWith("#") && isKept(familyOf(line))).join("\n");
    },
    decode: (kept) => new Metrics(kept as string),
  };
}
