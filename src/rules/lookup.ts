import { UsageError } from "../support/errors.js";
import { suggestion } from "../support/nearest.js";
import type { RuleInfo } from "./rule.js";

/** The prefix may be left out, and then each mesh's rule of that name is meant. */
export function rulesNamed(id: string, rules: readonly RuleInfo[]): [RuleInfo, ...RuleInfo[]] {
  const shortId = (full: string): string => full.slice(full.indexOf("/") + 1);
  const [first, ...others] = rules.filter((each) => each.id === id || shortId(each.id) === id);
  if (first) return [first, ...others];
  const closest = suggestion(
    shortId(id),
    rules.map((each) => shortId(each.id)),
  );
  throw new UsageError(`There is no rule "${id}".`, `${closest}List them with: meshdx explain`);
}
