import { randomBytes } from "node:crypto";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { MOST_ENTRY_BYTES, OVER_LIMIT, parseEntry, serializeEntry, VERSION_ID } from "../../change/history/entry.js";
import { lineOf, newestFirst } from "../../change/history/standing.js";
import type { Version } from "../../change/version.js";
import { scopeOf, storedWatch, type Watch } from "../../evidence/watch.js";
import { CannotTellError, UsageError } from "../../support/errors.js";
import { listOf, printable } from "../../support/text.js";
import type { Cluster } from "../cluster.js";
import type { Host } from "../host.js";
import { checkNamespace } from "../names.js";
import { configMapShelf } from "./config-maps.js";
import { folderShelf } from "./folder.js";
import type { Shelf } from "./shelf.js";

export interface Listing {
  /** Newest first. */
  versions: Version[];
  damaged: { name: string; why: string }[];
}

export interface Store extends Pick<Shelf, "isShared" | "check" | "tidy"> {
  add(version: Omit<Version, "id">): Promise<Version>;
  /** Also says on standard error, once for each, which entries cannot be read. */
  list(): Promise<Listing>;
  remove(id: string): Promise<void>;
}

const MOST_TRIES = 8;

function defaultPlace({ MESHDX_STORE, XDG_STATE_HOME = "", HOME }: Host["env"]): string {
  if (MESHDX_STORE) return MESHDX_STORE;
  return join(isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(HOME || homedir(), ".local/state"), "meshdx/history");
}

function shelfAt(place: string, cluster: Cluster): Shelf {
  if (place.startsWith("configmap:")) return configMapShelf(checkNamespace(place.slice("configmap:".length)), cluster);
  // A mistyped scheme would otherwise become a local folder, and a team's history would go there unnoticed.
  if (place === "" || /^[a-z\d]{2,}:|^(configmaps?|cm)\//i.test(place))
    throw new UsageError(
      `"${place}" is not a store.`,
      "Write configmap:NAMESPACE, or a folder's path, as in ./history.",
    );
  return folderShelf(place);
}

function newId(recordedAt: string): string {
  const time = new Date(recordedAt).toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  return `${time}-${randomBytes(2).toString("hex")}`;
}

export function openStore(place: string | undefined, cluster: Cluster, host: Host): Store {
  const shelf = shelfAt(place ?? defaultPlace(host.env), cluster);
  const reported = new Set<string>();
  return {
    isShared: shelf.isShared,
    check: shelf.check,
    tidy: shelf.tidy,
    async add(version) {
      for (let tries = 0; tries < MOST_TRIES; tries++) {
        const id = newId(version.recordedAt);
        const text = serializeEntry({ ...version, id, watch: storedWatch(version.watch) });
        if (Buffer.byteLength(text) > MOST_ENTRY_BYTES)
          throw new UsageError(`Cannot record this version: ${OVER_LIMIT}.`, "Narrow the scope with -n or -l.");
        const stored = parseEntry(text, id);
        if ("why" in stored) throw new Error(`this version could not be read back: ${stored.why}`);
        if (await shelf.put(id, text)) return stored;
      }
      throw new CannotTellError("Cannot record this version: every write met a conflict.", "Try again.");
    },
    async list() {
      const { versions, damaged }: Listing = { versions: [], damaged: [] };
      for (const each of await shelf.read()) {
        const entry = "text" in each ? parseEntry(each.text, each.id) : each;
        if ("why" in entry) damaged.push({ name: each.name, why: entry.why });
        else versions.push(entry);
      }
      for (const { name, why } of damaged.filter(({ name }) => !reported.has(name))) {
        reported.add(name);
        host.err(`meshdx: ${printable(`${name} is left out of the history: ${why}.`)}\n`);
      }
      return { versions: newestFirst(versions), damaged };
    },
    async remove(id) {
      if (!VERSION_ID.test(id)) throw new UsageError(`"${id}" is not a version's id.`);
      await shelf.remove(id);
    },
  };
}

/** `reference` is an id, a unique start or end of one, or "latest". */
export function pickVersion(versions: readonly Version[], reference: string, where = "the history"): Version {
  const [found, ...others] =
    reference === "latest"
      ? versions.slice(0, 1)
      : versions.filter(({ id }) => reference !== "" && (id.startsWith(reference) || id.endsWith(reference)));
  if (!found)
    throw new UsageError(`There is no version "${reference}" in ${where}.`, "See them with: meshdx history list");
  if (others.length === 0) return found;
  const ids = [found, ...others].map(({ id }) => id);
  throw new UsageError(`"${reference}" could be ${listOf(ids)}.`, "Write more of the id.");
}

export async function findVersion(store: Store, reference: string): Promise<Version> {
  return pickVersion((await store.list()).versions, reference);
}

/** Those that can stand in for what `watch` looks at, newest first. */
export async function versionsFor(store: Store, watch: Watch, context: string): Promise<Version[]> {
  // Envoys outside a mesh belong to no context, though one may have been read to reach the store.
  const isShared = store.isShared || watch.envoys.length > 0;
  const line = lineOf({ scope: scopeOf(watch), context }, isShared);
  return (await store.list()).versions.filter((version) => lineOf(version, isShared) === line);
}
