import { HOUR_MS } from "../../support/duration.js";

/** `name` is what a person would delete: a file's path, or a ConfigMap. */
export type Shelved = { id: string; name: string } & ({ text: string } | { why: string });

/** Where the text of entries is kept. An entry is there whole or not at all, and never changes. */
export interface Shelf {
  isShared: boolean;
  /** False where the id is taken. */
  put(id: string, text: string): Promise<boolean>;
  read(): Promise<Iterable<Shelved>>;
  remove(id: string): Promise<void>;
  check(): Promise<void>;
  /** Removes what killed writers left behind, and names it. */
  tidy(isDryRun: boolean): Promise<string[]>;
}

/** Anything younger may belong to a writer that is still at work. */
export const isAbandoned = (writtenAt: number): boolean => Date.now() - writtenAt > HOUR_MS;
