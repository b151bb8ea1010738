import { contentOf, type ExtensionConfig } from "../../../evidence/envoy/messages.js";
import { acceptedRe2 } from "../../../support/re2.js";
import { unknownStep } from "./logic.js";

const PATH_CHARACTERS = String.raw`\w\-.~%!$&'()*+,;=:@`;

function patternOf(template: string): string {
  return template.replace(/\{(\w+)(?:=([^}]*))?\}|\*\*?|[$()+.]/g, (token, name?: string, inner = "*") => {
    if (name) return `(?P<${name}>${patternOf(inner)})`;
    return token === "*" ? `[${PATH_CHARACTERS}]+` : token === "**" ? `[${PATH_CHARACTERS}/]*` : `\\${token}`;
  });
}

function templateIn({ name, typed_config }: ExtensionConfig, field: string): string {
  const { type, message } = contentOf(typed_config);
  if (type.includes(".uri_template.v3.")) return String(message[field] ?? "");
  throw unknownStep(`matcher ${name}`, `a path is matched or rewritten by the extension ${name}`);
}

/** `path` is without its query. */
export function templateMatches(policy: ExtensionConfig, path: string): boolean {
  return acceptedRe2(patternOf(templateIn(policy, "path_template"))).matches(path);
}

export function rewrittenByTemplate(match: ExtensionConfig, rewrite: ExtensionConfig, path: string): string {
  const matcher = acceptedRe2(patternOf(templateIn(match, "path_template"))).matcher(path);
  const template = templateIn(rewrite, "path_template_rewrite");
  return matcher.matches() ? template.replace(/\{(\w+)\}/g, (_, name: string) => matcher.group(name) ?? "") : path;
}
