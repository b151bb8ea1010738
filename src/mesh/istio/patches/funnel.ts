import type { FieldPath, JsonObject } from "../../../evidence/envoy/messages.js";
import { isRecord } from "../../../support/collections.js";
import { type Place, within } from "../../envoy/trace/types.js";
import { valueAt } from "./paths.js";

export type Site = Place<JsonObject>;

/** The first part of a match that nothing meets. */
export interface Miss {
  /** Under `match`. */
  field: string;
  wanted: string;
  /** What had met the parts before it, with the names that each has for this part. */
  candidates: { site: Site; names: string[] }[];
}

export interface Reach {
  /** The messages of the patch's kind that it matches: what it changes or removes, or inserts beside. */
  matched: Site[];
  /** The lists that it would insert into. Empty for a kind that is a whole resource. */
  lists: Place<JsonObject[]>[];
  miss?: Miss;
}

export const texts = (value: unknown): string[] => (value === undefined ? [] : [value].flat().map(String));
export const at =
  (...path: FieldPath) =>
  ({ value }: Site): string[] =>
    texts(valueAt(value, path));
export const nameOf = at("name");

function itemsOf({ value, ...list }: Place<JsonObject[]>): Site[] {
  return value.map((item, index) => within(list, item, index));
}

/** What is left of a config as each part of a match is held against it. */
export class Funnel implements Reach {
  lists: Place<JsonObject[]>[] = [];
  miss?: Miss;

  constructor(public matched: Site[]) {}

  keep(field: string, written: string | number | undefined, namesOf: (site: Site) => string[]): void {
    if (!written) return;
    const wanted = String(written);
    const candidates = this.matched.map((site) => ({ site, names: namesOf(site) }));
    this.matched = candidates.flatMap(({ site, names }) => (names.includes(wanted) ? [site] : []));
    if (this.matched.length === 0 && candidates.length > 0) this.miss ??= { field, wanted, candidates };
  }

  enter(...path: FieldPath): void {
    this.lists = this.matched.map((site) => within(site, (valueAt(site.value, path) ?? []) as JsonObject[], ...path));
    this.matched = this.lists.flatMap(itemsOf);
  }

  /** The messages at a field that is no list. */
  children(...path: FieldPath): Site[] {
    return this.matched.flatMap((site) => {
      const value = valueAt(site.value, path);
      return isRecord(value) ? [within(site, value as JsonObject, ...path)] : [];
    });
  }

  enterChains(): void {
    const defaults = this.children("default_filter_chain");
    this.enter("filter_chains");
    this.matched.push(...defaults);
  }
}
