import { UsageError } from "../support/errors.js";
import { suggestion } from "../support/nearest.js";
import * as linkerd from "./linkerd/index.js";
import type { Rule } from "./rule.js";

export const RULES: readonly Rule[] = Object.values(linkerd).sort((a, b) => (a.id < b.id ? -1 : 1));

/** The mesh's prefix may be left out. */
export function findRule(id: string): Rule {
  const shortId = (full: string): string => full.slice(full.indexOf("/") + 1);
  const rule = RULES.find((each) => each.id === id || shortId(each.id) === id);
  if (rule) return rule;
  const closest = suggestion(
    shortId(id),
    RULES.map((each) => shortId(each.id)),
  );
  throw new UsageError(`There is no rule "${id}".`, `${closest}List them with: meshdx explain`);
}
