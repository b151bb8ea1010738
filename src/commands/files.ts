import { randomUUID } from "node:crypto";
import {
  accessSync,
  constants,
  createReadStream,
  existsSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, isAbsolute, relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { STANDARD_INPUT } from "../evidence/manifest.js";
import { codeOf, UsageError } from "../support/errors.js";

const REASONS: Record<string, string> = {
  ENOENT: "no such file or folder",
  EISDIR: "it is a folder",
  EACCES: "permission denied",
  ENOSPC: "the disk is full",
  EDQUOT: "the disk quota is used up",
  EFBIG: "the file is larger than this system allows",
  EROFS: "the disk is read-only",
  ENOTDIR: "a part of the path is not a folder",
};
export const reasonOf = (error: unknown): string => REASONS[codeOf(error) ?? ""] ?? codeOf(error) ?? "unknown error";

/** Relative to the working folder, which in CI is the repository's root, for a file that lies under it. */
export function uriOf(file: string): string | undefined {
  if (file === STANDARD_INPUT) return undefined;
  const path = relative(".", file);
  const steps = path.split(sep);
  return steps[0] === ".." || isAbsolute(path) ? pathToFileURL(file).href : steps.map(encodeURIComponent).join("/");
}

export const cannotRead = (path: string, error: unknown): UsageError =>
  new UsageError(`Cannot read ${path}: ${reasonOf(error)}.`, "Check the path.");

/** Reads UTF-8 from a file or a pipe, and refuses more than `mostBytes` without reading on. With `fd`, `path` only names it. */
export async function readText(path: string, mostBytes: number, fd?: number): Promise<string> {
  let bytes: Buffer | undefined;
  try {
    if (fd !== undefined || statSync(path).size <= mostBytes)
      bytes = Buffer.concat(await createReadStream(path, { fd, end: mostBytes }).toArray());
  } catch (error) {
    throw cannotRead(path, error);
  }
  if (!bytes || bytes.length > mostBytes)
    throw new UsageError(
      `${path} is over the limit of ${mostBytes / 2 ** 20} MiB.`,
      "Check that it is the right file.",
    );
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new UsageError(`${path} is not UTF-8 text.`, "Save it as UTF-8, or unpack it if it is compressed.");
  }
}

const cannotWrite = (path: string, reason: string): UsageError =>
  new UsageError(`Cannot write ${path}: ${reason}.`, "Give --save another path.");

/** A pipe or a device is written in place. A file is replaced where it really lies, so that a link to it survives. */
function destinationOf(path: string): { file: string; inPlace: boolean } {
  if (!existsSync(path)) return { file: path, inPlace: false };
  return statSync(path).isFile() ? { file: realpathSync(path), inPlace: false } : { file: path, inPlace: true };
}

/** Called before the work starts, so that the evidence of an incident is not gathered and then lost. */
export function checkWritable(path: string): void {
  if (path === "" || path.endsWith("/")) throw cannotWrite(`"${path}"`, "it has no file name");
  try {
    const { file, inPlace } = destinationOf(path);
    accessSync(inPlace ? file : dirname(file), constants.W_OK);
    if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return;
  } catch (error) {
    throw cannotWrite(path, reasonOf(error));
  }
  throw cannotWrite(path, "it is a folder");
}

/** Replaces a file whole or not at all. It maps a cluster, so only its owner may read it. */
export function writeWhole(path: string, text: string): void {
  const { file, inPlace } = destinationOf(path);
  const draft = inPlace ? file : `${file}.${randomUUID()}`;
  try {
    writeFileSync(draft, text, { mode: 0o600 });
    if (!inPlace) renameSync(draft, file);
  } catch (error) {
    if (!inPlace) rmSync(draft, { force: true });
    throw cannotWrite(path, reasonOf(error));
  }
}
