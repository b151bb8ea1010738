import { contentOf, type Route } from "../../evidence/envoy/messages.js";
import type { Ending } from "./trace/types.js";

/** Its name, or else how it matches the path. */
export function routeLabel({ name, match = {} }: Route): string {
  const { prefix, path, path_separated_prefix, safe_regex, path_match_policy } = match;
  const template = contentOf(path_match_policy?.typed_config).message.path_template;
  const written = prefix ?? path_separated_prefix;
  return name ?? (written === undefined ? String(path ?? safe_regex?.regex ?? template ?? "CONNECT") : `${written}*`);
}

/** "503 NC", or "a reset". */
export function answerText({ status, flag }: Pick<Ending, "status" | "flag">): string {
  return status === undefined ? `a reset${flag ? ` (${flag})` : ""}` : [status, flag].filter(Boolean).join(" ");
}
