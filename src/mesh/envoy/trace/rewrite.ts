import type { Messages, Route, RouteTable, VirtualHost } from "../../../evidence/envoy/messages.js";
import type { NameValue } from "../../../evidence/redactor.js";
import { acceptedRe2 } from "../../../support/re2.js";
import { withoutQuery } from "./matchers.js";
import type { Request } from "./types.js";
import { rewrittenByTemplate } from "./uri-template.js";

type Mutations = Pick<Route, "request_headers_to_add" | "request_headers_to_remove">;

function substituted(
  { pattern, substitution = "" }: Messages["envoy.type.matcher.v3.RegexMatchAndSubstitute"],
  text: string,
): string {
  const matcher = acceptedRe2(pattern?.regex ?? "").matcher(text);
  let [result, copied] = ["", 0];
  while (matcher.find()) {
    // RE2 takes no empty match where the last match ended.
    if (matcher.start() === matcher.end() && matcher.start() === copied && copied > 0) continue;
    const replacement = substitution.replace(/\\(.)/g, (_, next: string) =>
      /\d/.test(next) ? (matcher.group(Number(next)) ?? "") : next,
    );
    result += text.slice(copied, matcher.start()) + replacement;
    copied = matcher.end();
  }
  return result + text.slice(copied);
}

function pathOf({ match = {}, route = {} }: Route, path: string): string {
  const bare = withoutQuery(path);
  if (match.path_match_policy && route.path_rewrite_policy)
    return rewrittenByTemplate(match.path_match_policy, route.path_rewrite_policy, bare) + path.slice(bare.length);
  if (route.path_rewrite) return route.path_rewrite + path.slice(bare.length);
  if (route.regex_rewrite) return substituted(route.regex_rewrite, bare) + path.slice(bare.length);
  if (route.prefix_rewrite === undefined) return path;
  return route.prefix_rewrite + path.slice((match.prefix ?? match.path_separated_prefix ?? bare).length);
}

function mutated(
  headers: NameValue[],
  { request_headers_to_add = [], request_headers_to_remove = [] }: Mutations,
): NameValue[] {
  const removed = request_headers_to_remove.map((name) => name.toLowerCase());
  return request_headers_to_add.reduce(
    (current, { header, append, append_action }): NameValue[] => {
      const added: NameValue = [header?.key?.toLowerCase() ?? "", header?.value ?? ""];
      const others = current.filter(([name]) => name !== added[0]);
      const exists = others.length < current.length;
      if (append_action === (exists ? "ADD_IF_ABSENT" : "OVERWRITE_IF_EXISTS")) return current;
      return [...(append === false || append_action?.startsWith("OVERWRITE") ? others : current), added];
    },
    headers.filter(([name]) => !removed.includes(name)),
  );
}

export function hostRewrite({ route = {} }: Route, { headers, path }: Request): string | undefined {
  const { host_rewrite, host_rewrite_literal, host_rewrite_header, host_rewrite_path_regex } = route;
  const fromHeader = headers.find(([name]) => name === host_rewrite_header?.toLowerCase())?.[1];
  const fromPath = host_rewrite_path_regex && substituted(host_rewrite_path_regex, withoutQuery(path));
  return host_rewrite || host_rewrite_literal || fromHeader || fromPath || undefined;
}

/** The request as the router sends it on. */
export function rewritten(request: Request, table: RouteTable, host: VirtualHost, route: Route): Request {
  const levels = table.most_specific_header_mutations_wins ? [table, host, route] : [route, host, table];
  return {
    ...request,
    authority: hostRewrite(route, request) ?? request.authority,
    path: pathOf(route, request.path),
    headers: levels.reduce(mutated, request.headers),
  };
}
