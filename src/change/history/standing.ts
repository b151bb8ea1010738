import { compareText, groupBy } from "../../support/collections.js";
import { plural } from "../../support/text.js";
import type { Version } from "../version.js";

/** Why it is no version to go back to. Undefined for a good one. */
export function flawOf({ isAccepted, errors, verdict }: Version): string | undefined {
  if (!isAccepted) return "not every proxy had accepted it";
  if (errors[0]) return `it had ${plural(errors.length, "error")}: ${errors[0].rule}${errors[1] ? " and more" : ""}`;
  return verdict === "healthy" ? undefined : `its verdict was ${verdict}`;
}

export const newestFirst = (versions: readonly Version[]): Version[] =>
  versions.toSorted((a, b) => Date.parse(b.recordedAt) - Date.parse(a.recordedAt) || compareText(b.id, a.id));

/** Equal for versions that can stand in for each other. A shared store is in the one cluster, whatever each user calls it. */
export const lineOf = ({ scope, context }: Pick<Version, "scope" | "context">, isShared: boolean): string =>
  JSON.stringify([scope, isShared ? "" : context]);

export interface Retention {
  /** How many of each scope. */
  keep?: number;
  /** Unix milliseconds. */
  since?: number;
}

/** Those that neither limit keeps. The newest good version of a scope always stays. */
export function surplusOf(versions: readonly Version[], { keep = 0, since }: Retention, isShared: boolean): Version[] {
  return [...groupBy(newestFirst(versions), (version) => lineOf(version, isShared)).values()].flatMap((line) => {
    const good = line.find((version) => !flawOf(version));
    return line.slice(keep).filter((each) => each !== good && Date.parse(each.recordedAt) < (since ?? Infinity));
  });
}
