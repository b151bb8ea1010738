import type { Ignore } from "../diagnosis/leniency.js";
import { findRules } from "../rules/index.js";
import { UsageError } from "../support/errors.js";
import { readText } from "./files.js";
import { kindOf } from "./names.js";

const MOST_BYTES = 1024 * 1024;

export function parseIgnore(text: string): Ignore {
  const [, rule = "", kind, namespace, name] =
    /^([^=\s]+)\s*(?:=\s*([A-Za-z.]+)\/(?:([^/\s]+)\/)?([^/\s]+))?$/.exec(text.trim()) ?? [];
  if (rule === "")
    throw new UsageError(
      `"${text}" is not RULE or RULE=KIND/[NAMESPACE/]NAME.`,
      "Take both from a finding, as in linkerd/no-route=HTTPRoute/shop/books.",
    );
  const culprit = kind && name ? { kind: kindOf(`${kind}/`) ?? kind, namespace, name } : undefined;
  return { rules: findRules(rule).map(({ id }) => id), culprit };
}

/** A line's reason is its own comment, or else the one that heads its paragraph. */
export async function readIgnoreFile(file: string, needsReasons: boolean): Promise<Ignore[]> {
  const lines = (await readText(file, MOST_BYTES)).split(/\r\n|\r|\n/);
  let heading = "";
  return lines.flatMap((line, index): Ignore[] => {
    const [entry = "", comment = ""] = line.split(/#+(.*)/s).map((part) => part.trim());
    if (entry === "") {
      const continues = line.includes("#") && lines[index - 1]?.trimStart().startsWith("#");
      heading = `${continues ? heading : ""} ${comment}`.trim();
      return [];
    }
    const where = `Line ${index + 1} of ${file}`;
    const reason = comment || heading;
    let ignore: Ignore;
    try {
      ignore = parseIgnore(entry);
    } catch (error) {
      // The line is not quoted, in case this is the wrong file and holds secrets.
      const help = error instanceof UsageError ? error.help : undefined;
      throw new UsageError(`${where} is not a known RULE or RULE=KIND/[NAMESPACE/]NAME.`, help);
    }
    if (needsReasons && !reason)
      throw new UsageError(
        `${where} gives no reason.`,
        `Say why after a #, as in: ${entry}  # until the move to v2 is done`,
      );
    return [{ ...ignore, written: { file, line: index + 1, entry, reason } }];
  });
}
