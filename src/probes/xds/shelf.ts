import { type Reference, referencesOf } from "../../evidence/envoy/references.js";
import type { Resource, XdsType } from "../../evidence/envoy/resources.js";
import type { Missing, Replacement, Served } from "../../evidence/envoy/subscription.js";
import { groupBy } from "../../support/collections.js";
import type { Response } from "./responses.js";

interface Slot {
  /** More than one where a response repeats a name, which Envoy rejects. */
  resources: Resource[];
  /** Its share of the response that brought it. */
  bytes: number;
  expiresAt?: number;
}

/** What is asked for and held of one type. It outlives a connection. */
export class Shelf {
  readonly slots = new Map<string, Slot>();
  /** Undefined until the first response. */
  version: string | undefined;
  fault: NonNullable<Served["faults"]>[number] | undefined;
  bytes = 0;
  #names: ReadonlySet<string> = new Set();
  readonly #absent = new Set<string>();
  /** How often names were added since the last response. */
  #openRequests = 0;
  #references: Map<string, Reference[]> | undefined;

  constructor(
    readonly type: XdsType,
    readonly isWildcard: boolean,
  ) {}

  /** A new set whenever it changes. Empty for a wildcard. */
  get names(): ReadonlySet<string> {
    return this.#names;
  }

  /** What its resources refer to, by type. */
  get references(): Map<string, Reference[]> {
    this.#references ??= groupBy(this.resources.flatMap(referencesOf), ({ type }) => type);
    return this.#references;
  }

  get resources(): Resource[] {
    return [...this.slots.values()].flatMap(({ resources }) => resources);
  }

  /** Returns what is no longer asked for. */
  want(names: ReadonlySet<string>): Replacement[] {
    const gone = [...this.#names].filter((name) => !names.has(name));
    const isLarger = names.size > this.#names.size - gone.length;
    if (isLarger) this.#openRequests++;
    if (isLarger || gone.length > 0) this.#names = names;
    for (const name of gone) this.#absent.delete(name);
    return gone.flatMap((name) => this.#remove(name));
  }

  take({ entries, removed, isWhole, version, bytes, fault }: Response, now: number): Replacement[] {
    const changes: Replacement[] = [];
    const seen = new Set<string>();
    for (const { name, resource, ttlMs } of entries) {
      if (!this.isWildcard && !this.#names.has(name)) continue;
      const earlier = this.slots.get(name);
      const expiresAt = ttlMs === undefined ? undefined : now + ttlMs;
      if (!resource) {
        if (earlier) earlier.expiresAt = expiresAt;
      } else if (earlier && seen.has(name)) earlier.resources.push(resource);
      else {
        this.bytes += bytes / entries.length - (earlier?.bytes ?? 0);
        this.slots.set(name, { resources: [resource], bytes: bytes / entries.length, expiresAt });
        changes.push({ type: this.type, name, before: earlier?.resources[0], after: resource });
      }
      seen.add(name);
    }
    const left = isWhole ? [...this.slots.keys()].filter((name) => !seen.has(name)) : [];
    // With two requests open, this may answer the first, and say nothing of the names in the second.
    const denied = isWhole && this.#openRequests <= 1 ? [...this.#names].filter((name) => !seen.has(name)) : [];
    for (const name of [...removed, ...denied]) if (this.#names.has(name)) this.#absent.add(name);
    this.version = version;
    if (this.type !== "eds") this.#references = undefined;
    this.#openRequests = 0;
    if (fault) this.fault = { type: this.type, kind: "undecodable", detail: fault };
    else if (isWhole || seen.size >= this.slots.size) this.fault = undefined;
    return [...changes, ...[...removed, ...left].flatMap((name) => this.#remove(name))];
  }

  expire(now: number): Replacement[] {
    const expired = [...this.slots].filter(([, { expiresAt }]) => expiresAt !== undefined && expiresAt <= now);
    return expired.flatMap(([name]) => this.#remove(name));
  }

  get missing(): Missing[] {
    const { type } = this;
    if (this.isWildcard) return this.version === undefined ? [{ type, name: "", how: "unanswered" }] : [];
    const how = this.#openRequests > 0 ? "unanswered" : "omitted";
    const lacking =
      this.slots.size === this.#names.size ? [] : [...this.#names].filter((name) => !this.slots.has(name));
    return lacking.map((name) => ({ type, name, how: this.#absent.has(name) ? "absent" : how }));
  }

  /** What could still come. */
  get awaited(): Missing[] {
    return this.fault ? [] : this.missing.filter(({ how }) => how !== "absent");
  }

  #remove(name: string): Replacement[] {
    const slot = this.slots.get(name);
    this.slots.delete(name);
    this.#references = undefined;
    this.bytes -= slot?.bytes ?? 0;
    return slot ? [{ type: this.type, name, before: slot.resources[0] }] : [];
  }
}
