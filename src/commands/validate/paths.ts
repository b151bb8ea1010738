import { readdirSync, realpathSync, statSync } from "node:fs";
import { join, normalize } from "node:path";
import { compareText, uniqueBy } from "../../support/collections.js";
import { cannotRead } from "../files.js";

const MANIFEST_NAME = /\.(ya?ml|json)$/i;

/** Hidden entries, such as .git, are left out, and a link to a folder is not followed. */
function filesIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith("."))
    .sort((a, b) => compareText(a.name, b.name))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return filesIn(path);
      return MANIFEST_NAME.test(entry.name) && statSync(path).isFile() ? [path] : [];
    });
}

/** The files that the paths stand for, in order and each once. "-" stays. */
export function filesAt(paths: readonly string[]): string[] {
  const files = paths.flatMap((path) => {
    try {
      if (path === "-") return [{ path, real: path }];
      const stats = statSync(path);
      // A pipe, such as a shell's <(...), has no real path.
      if (!stats.isDirectory()) return [{ path: normalize(path), real: stats.isFile() ? realpathSync(path) : path }];
      return filesIn(path).map((file) => ({ path: file, real: realpathSync(file) }));
    } catch (error) {
      throw cannotRead((error as NodeJS.ErrnoException).path ?? path, error);
    }
  });
  return uniqueBy(files, ({ real }) => real).map(({ path }) => path);
}
