import { isOnSameStream, type Reference } from "../../evidence/envoy/references.js";
import { type Resource, XDS_TYPES, type XdsType } from "../../evidence/envoy/resources.js";
import type { Missing, Replacement, Served, XdsRequest } from "../../evidence/envoy/subscription.js";
import { compareText } from "../../support/collections.js";
import type { Response } from "./responses.js";
import { Shelf } from "./shelf.js";

/** A resource takes about eight times its size on the wire in memory. */
const MOST_HELD_BYTES = 128 * 1024 * 1024;
const MOST_HELD_RESOURCES = 500_000;

/** What one node has been served, and what that makes it ask for next. */
export class Holdings {
  /** In the order in which Envoy subscribes. */
  readonly shelves: Shelf[];

  constructor(private readonly request: Pick<XdsRequest, "start" | "follow"> & { server: { ads: boolean } }) {
    const { start, follow } = request;
    this.shelves = XDS_TYPES.flatMap((type) => {
      const asked = start.filter((each) => each.type === type);
      const isWildcard = asked.some(({ names }) => !names?.length);
      return asked.length > 0 || follow.includes(type) ? [new Shelf(type, isWildcard)] : [];
    });
    this.#follow();
  }

  shelf(type: XdsType): Shelf | undefined {
    return this.shelves.find((shelf) => shelf.type === type);
  }

  get resources(): Resource[] {
    return this.shelves.flatMap(({ resources }) => resources);
  }

  get awaited(): Missing[] {
    return this.shelves.flatMap((shelf) => shelf.awaited);
  }

  /** Which limit is passed, if one is. */
  get excess(): string | undefined {
    if (this.shelves.reduce((sum, { bytes }) => sum + bytes, 0) > MOST_HELD_BYTES)
      return `${MOST_HELD_BYTES / 2 ** 20} MiB of resources`;
    const count = this.shelves.reduce((sum, { slots }) => sum + slots.size, 0);
    return count > MOST_HELD_RESOURCES ? `${MOST_HELD_RESOURCES} resources` : undefined;
  }

  /** Among the changes are the resources that nothing refers to any longer. */
  take(response: Response, now: number): Replacement[] {
    return this.#withOrphans(this.shelf(response.type)?.take(response, now) ?? []);
  }

  /** Drops what has outlived its time to live. */
  expire(now: number): Replacement[] {
    return this.#withOrphans(this.shelves.flatMap((shelf) => shelf.expire(now)));
  }

  get served(): Served {
    const { shelves } = this;
    const faults = shelves.flatMap(({ fault }) => fault ?? []);
    return {
      // Servers fill their responses from hash maps.
      resources: shelves.flatMap(({ resources }) => resources.sort((a, b) => compareText(a.name, b.name))),
      complete: shelves.filter((shelf) => this.#isComplete(shelf)).map(({ type }) => type),
      versions: Object.fromEntries(
        shelves.flatMap(({ type, version }) => (version === undefined ? [] : [[type, version]])),
      ),
      missing: shelves.flatMap(({ missing }) => missing),
      ...(faults.length > 0 && { faults }),
    };
  }

  #references(type: XdsType): Reference[] {
    return this.shelves.flatMap((shelf) => shelf.references.get(type) ?? []);
  }

  #isComplete({ type, isWildcard, fault, missing, slots }: Shelf): boolean {
    if (fault || missing.some(({ how }) => how === "unanswered")) return false;
    if (isWildcard && (type === "lds" || type === "cds")) return true;
    // What may come from another server could exist there.
    const isSettled = (each: Reference): boolean => type === "cds" || slots.has(each.name) || isOnSameStream(each);
    return (isWildcard || this.request.follow.includes(type)) && this.#references(type).every(isSettled);
  }

  #withOrphans(changes: Replacement[]): Replacement[] {
    return changes.some(({ type }) => type !== "eds") ? [...changes, ...this.#follow()] : changes;
  }

  #follow(): Replacement[] {
    const { server, start, follow } = this.request;
    // Without ADS, a resource names its server by a cluster, which may well be the one that we are talking to.
    const isOurs = (each: Reference): boolean =>
      each.type === "cds" || isOnSameStream(each) || (!server.ads && each.source?.api_config_source !== undefined);
    const dropped = this.shelves.flatMap((shelf) => {
      if (shelf.isWildcard) return [];
      const named = start.flatMap(({ type, names = [] }) => (type === shelf.type ? names : []));
      const referred = follow.includes(shelf.type) ? this.#references(shelf.type).filter(isOurs) : [];
      return shelf.want(new Set([...named, ...referred.map(({ name }) => name)]));
    });
    return this.#withOrphans(dropped);
  }
}
