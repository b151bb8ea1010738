import { randomUUID } from "node:crypto";
import {
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { MOST_ENTRY_BYTES, OVER_LIMIT, VERSION_ID } from "../../change/history/entry.js";
import { codeOf, UsageError } from "../../support/errors.js";
import { reasonOf } from "../files.js";
import { isAbandoned, type Shelf, type Shelved } from "./shelf.js";

const DRAFT = /^\.draft-[\da-f-]{36}$/;

function synced(path: string, flags: string, write?: (fd: number) => void): void {
  const fd = openSync(path, flags, 0o600);
  try {
    write?.(fd);
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** Unlike a rename, a link never replaces another writer's entry. Some file systems have no links. */
function publish(draft: string, file: string): boolean {
  try {
    linkSync(draft, file);
  } catch (error) {
    if (codeOf(error) === "EEXIST" || existsSync(file)) return false;
    if (!["EPERM", "ENOTSUP", "ENOSYS"].includes(codeOf(error) ?? "")) throw error;
    renameSync(draft, file);
  }
  return true;
}

function* entriesIn(folder: string, names: readonly string[]): Iterable<Shelved> {
  for (const file of names) {
    const [id, name] = [file.replace(/\.json$/, ""), join(folder, file)];
    if (id === file || !VERSION_ID.test(id)) continue;
    try {
      const stats = statSync(name);
      if (!stats.isFile()) yield { id, name, why: "it is not a file" };
      else if (stats.size > MOST_ENTRY_BYTES) yield { id, name, why: OVER_LIMIT };
      else yield { id, name, text: readFileSync(name, "utf8") };
    } catch (error) {
      // One that is gone was pruned meanwhile.
      if (codeOf(error) !== "ENOENT") yield { id, name, why: reasonOf(error) };
    }
  }
}

/** One file an entry, which only its owner may read. */
export function folderShelf(folder: string): Shelf {
  const fileOf = (id: string): string => join(folder, `${id}.json`);
  async function trying<T>(verb: string, work: () => T): Promise<T> {
    try {
      return work();
    } catch (error) {
      throw new UsageError(
        `Cannot ${verb} the history in ${folder}: ${reasonOf(error)}.`,
        "Check that folder and its disk, or give --store another place.",
      );
    }
  }
  function withDraft<T>(text: string, use: (draft: string) => T): T {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const draft = join(folder, `.draft-${randomUUID()}`);
    try {
      synced(draft, "wx", (fd) => writeFileSync(fd, text));
      return use(draft);
    } finally {
      rmSync(draft, { force: true });
    }
  }
  function names(): string[] {
    try {
      return readdirSync(folder);
    } catch (error) {
      if (codeOf(error) === "ENOENT") return [];
      throw error;
    }
  }
  return {
    isShared: false,
    put: (id, text) =>
      trying("write", () => {
        const isPut = withDraft(text, (draft) => publish(draft, fileOf(id)));
        try {
          synced(folder, "r");
        } catch {
          // Not every system can sync a folder, and the entry is whole either way.
        }
        return isPut;
      }),
    read: () => trying("read", () => entriesIn(folder, names())),
    remove: (id) => trying("prune", () => rmSync(fileOf(id), { force: true })),
    check: () => trying("write", () => withDraft("\n", () => {})),
    tidy: (isDryRun) =>
      trying("prune", () => {
        const drafts = names()
          .flatMap((name) => (DRAFT.test(name) ? [join(folder, name)] : []))
          .filter((path) => isAbandoned(statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now()));
        if (!isDryRun) for (const path of drafts) rmSync(path, { force: true });
        return drafts;
      }),
  };
}
